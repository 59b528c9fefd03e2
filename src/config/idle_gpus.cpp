#include "config/idle_gpus.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"

namespace pinfold::config {
namespace {

constexpr Duration kNever = Duration::max();

Status check_warning_comes_first(const JobSettings& settings, unsigned line) {
  const auto warn = idle_time_in_force(settings.idle_gpus_warn);
  const auto end = idle_time_in_force(settings.idle_gpus_end);
  if (!end || (warn && *warn < *end)) return {};
  if (!warn) {
    return Error{concat(line, ": idle_gpus_end would end a job without a warning"),
                 "set idle_gpus_warn to a shorter time, or idle_gpus_end to \"never\"", EINVAL};
  }
  return Error{concat(line, ": idle_gpus_end (", format_duration(*end),
                      ") is not longer than idle_gpus_warn (", format_duration(*warn), ')'),
               "both count from the GPUs' last use, so give idle_gpus_end the longer time", EINVAL};
}

}  // namespace

Result<Duration> parse_idle_time(std::string_view text) {
  if (text == "never") return kNever;
  // Whoever writes 30 does not mean seconds.
  const bool has_unit = text.find_first_of("smhd:") != std::string_view::npos;
  auto time = parse_duration(text);
  if (!time && text.find(':') != std::string_view::npos) return time;
  if (time && has_unit && *time > Duration::zero()) return time;
  return Error{concat(quote(text), " is not a time for GPUs to be idle"),
               "write a time above 0 with its unit, such as \"30m\" or \"2h\", or \"never\"",
               EINVAL};
}

std::optional<Duration> idle_time_in_force(const std::optional<Duration>& setting) {
  return setting == kNever ? std::nullopt : setting;
}

Status check_idle_gpus(const Rules& rules, const Value& document) {
  const auto end = std::ranges::find(document.children, "idle_gpus_end", &Value::key);
  if (end != document.children.end()) TRY(check_warning_comes_first(rules.defaults, end->line));
  for (const Rule& rule : rules.list) {
    TRY(check_warning_comes_first(rule.settings.over(rules.defaults), rule.line));
  }
  return {};
}

}  // namespace pinfold::config
