#include "report/read/periods.h"

#include <algorithm>

#include "report/moments.h"

namespace pinfold::accounting {
namespace {

std::string month_of(std::string_view timestamp) {
  return std::string(timestamp.substr(0, std::string_view("2026-01").size()));
}

Timestamp next_month(Timestamp moment) {
  using namespace std::chrono;
  const year_month_day date(floor<days>(moment));
  return sys_days((date.year() / date.month() + months(1)) / 1);
}

// When it ran. A lost job's `ended` is only when the loss was found.
std::optional<std::pair<Timestamp, Timestamp>> span_of(const Entry& entry) {
  auto end = parse_timestamp(entry.ended);
  if (!end) return std::nullopt;
  const Duration wall = std::chrono::round<Duration>(std::chrono::duration<double>(
      std::min(entry.wall_seconds.value_or(0), seconds(end->time_since_epoch()))));
  const Timestamp start = parse_timestamp(entry.started).value_or(*end - wall);
  if (entry.reason == "lost" && entry.wall_seconds && *end - start > wall) end = start + wall;
  return start < *end ? std::optional(std::pair(start, *end)) : std::nullopt;
}

}  // namespace

void Periods::cut(const Entry& entry, std::vector<Piece>& pieces) const {
  pieces.clear();
  const bool ends_inside =
      !split ||
      (entry.ended >= since && (until.empty() || (!entry.ended.empty() && entry.ended < until)));
  if (ends_inside) pieces.push_back({month_of(entry.ended)});
  if (!split) return;
  // Most jobs lie in one period or in none, and their times need not be parsed.
  if (!entry.started.empty()) {
    const bool crosses_month = by_month && month_of(entry.started) != month_of(entry.ended);
    if (ends_inside && entry.started >= since && !crosses_month) return;
    if (!ends_inside && !until.empty() && entry.started >= until) return;
  }
  const auto span = span_of(entry);
  if (!span) return;
  const auto [start, end] = *span;
  if (ends_inside) pieces.front().part = 0;
  const Timestamp last = std::min(end, parse_timestamp(until).value_or(end));
  for (Timestamp from = std::max(start, parse_timestamp(since).value_or(start)); from < last;) {
    const Timestamp to = by_month ? std::min(last, next_month(from)) : last;
    pieces.push_back(
        {month_of(format_timestamp(from)), seconds(to - from) / seconds(end - start), false});
    from = to;
  }
}

}  // namespace pinfold::accounting
