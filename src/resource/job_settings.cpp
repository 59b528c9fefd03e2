#include "resource/job_settings.h"

#include <cerrno>

#include "base/text.h"

namespace pinfold {
namespace {

constexpr std::pair<std::string_view, bool PrivateAreas::*> kAreas[] = {
    {"tmp", &PrivateAreas::tmp}, {"shm", &PrivateAreas::shm}, {"ipc", &PrivateAreas::ipc}};
constexpr unsigned kLargestPercent = 1000;

}  // namespace

std::vector<std::string> PrivateAreas::names() const {
  std::vector<std::string> found;
  for (const auto& [name, member] : kAreas) {
    if (this->*member) found.emplace_back(name);
  }
  return found;
}

Status PrivateAreas::add(std::string_view name) {
  for (const auto& [known, member] : kAreas) {
    if (known != name) continue;
    this->*member = true;
    return {};
  }
  return Error{concat("a job cannot have a private ", quote(name)), "choose from tmp, shm and ipc",
               EINVAL};
}

Bytes Margin::on(Bytes limit) const {
  const __uint128_t part = __uint128_t{limit.count} * percent / 100;
  return size + Bytes{part > UINT64_MAX ? UINT64_MAX : static_cast<uint64_t>(part)};
}

Result<Mode> parse_mode(std::string_view text) {
  if (text == "enforce") return Mode::enforce;
  if (text == "watch") return Mode::watch;
  return Error{concat("unknown mode ", quote(text)), "choose from enforce and watch", EINVAL};
}

Result<OomKills> parse_oom_kills(std::string_view text) {
  if (text == "process") return OomKills::process;
  if (text == "job") return OomKills::job;
  return Error{concat("an OOM kill cannot end a ", quote(text)), "choose from process and job",
               EINVAL};
}

Result<PrivateAreas> parse_private_areas(std::string_view text) {
  PrivateAreas areas;
  if (text == "none") return areas;
  for (const std::string_view name : split(text, ',')) TRY(areas.add(trim(name)));
  return areas;
}

Result<Margin> parse_margin(std::string_view text) {
  text = trim(text);
  if (text.ends_with('%')) {
    const auto percent = parse_integer<unsigned>(trim(text.substr(0, text.size() - 1)));
    if (percent && *percent <= kLargestPercent) return Margin{.percent = *percent};
  } else if (const auto size = parse_size(text); size && (*size == Bytes{} || *size >= kib(4))) {
    // Whoever writes 10 or 0.1 does not mean bytes.
    return Margin{.size = *size};
  }
  return Error{concat(quote(text), " is not a margin"),
               concat("give a size such as \"256M\", or a whole percentage up to ", kLargestPercent,
                      " such as \"10%\""),
               EINVAL};
}

std::string to_string(Mode mode) {
  return mode == Mode::watch ? "watch" : "enforce";
}

std::string to_string(OomKills value) {
  return value == OomKills::job ? "job" : "process";
}

std::string to_string(const PrivateAreas& areas) {
  return areas.any() ? join(areas.names(), ",") : "none";
}

std::string to_string(const Margin& margin) {
  return margin.percent > 0 ? concat(margin.percent, '%') : to_string(margin.size);
}

JobSettings JobSettings::over(const JobSettings& base) const {
  const auto either = [&](auto member) { return this->*member ? this->*member : base.*member; };
  return {either(&JobSettings::mode),          either(&JobSettings::swap),
          either(&JobSettings::memory_margin), either(&JobSettings::pids),
          either(&JobSettings::private_areas), either(&JobSettings::oom_kills),
          either(&JobSettings::footer),        either(&JobSettings::idle_gpus_warn),
          either(&JobSettings::idle_gpus_end)};
}

}  // namespace pinfold
