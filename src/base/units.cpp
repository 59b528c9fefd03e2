#include "base/units.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <ctime>

#include "base/text.h"

namespace pinfold {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kNumberCharacters = "0123456789.";
constexpr Duration kLongest = 100 * 365 * 24h;  // leaves room to add it to the uptime

std::optional<uint64_t> size_unit(std::string_view suffix) {
  std::string lower;
  for (const unsigned char c : suffix) lower += static_cast<char>(std::tolower(c));
  if (lower.empty() || lower == "b") return 1;
  const size_t power = std::string_view("kmgtp").find(lower[0]);
  const std::string_view rest = std::string_view(lower).substr(1);
  if (power == std::string_view::npos) return std::nullopt;
  if (!rest.empty() && rest != "b" && rest != "i" && rest != "ib") return std::nullopt;
  return uint64_t{1} << (10 * (power + 1));
}

std::optional<Duration> time_unit(std::string_view suffix) {
  if (suffix == "ms") return 1ms;
  if (suffix == "s") return 1s;
  if (suffix == "m" || suffix == "min") return 1min;
  if (suffix == "h") return 1h;
  if (suffix == "d") return 24h;
  return std::nullopt;
}

std::optional<Duration> scaled(std::string_view number, std::optional<Duration> unit) {
  const auto count = unit ? scale_decimal(number, unit->count()) : std::nullopt;
  if (!count || Duration(*count) > kLongest) return std::nullopt;
  return Duration(*count);
}

// "1:30:00". Two fields are refused: schedulers disagree on whether they start with hours.
std::optional<Duration> clock_duration(std::string_view text) {
  const auto fields = split(text, ':');
  if (fields.size() != 3) return std::nullopt;
  const auto h = scaled(fields[0], 1h);
  const auto m = scaled(fields[1], 1min);
  const auto s = scaled(fields[2], 1s);
  if (!h || !m || !s || *m >= 1h || *s >= 1min) return std::nullopt;
  return *h + *m + *s;
}

// Slurm's "2-12", "2-12:30" and "2-12:30:00", in which the hours always follow the days.
std::optional<Duration> days_duration(std::string_view text) {
  const size_t dash = text.find('-');
  const auto days = scaled(text.substr(0, dash), 24h);
  std::string clock(text.substr(dash + 1));
  while (std::ranges::count(clock, ':') < 2) clock += ":00";
  const auto rest = clock_duration(clock);
  if (!days || !rest || *rest >= 24h || *days + *rest > kLongest) return std::nullopt;
  return *days + *rest;
}

// "1h30m".
std::optional<Duration> suffixed_duration(std::string_view text) {
  Duration total{};
  while (!text.empty()) {
    const size_t unit = std::min(text.find_first_not_of(kNumberCharacters), text.size());
    const size_t end = std::min(text.find_first_of(kNumberCharacters, unit), text.size());
    const auto part = scaled(text.substr(0, unit), time_unit(trim(text.substr(unit, end - unit))));
    if (!part || (total += *part) > kLongest) return std::nullopt;
    text.remove_prefix(end);
  }
  return total;
}

}  // namespace

std::optional<uint64_t> scale_decimal(std::string_view number, uint64_t unit) {
  const size_t point = std::min(number.find('.'), number.size());
  const std::string_view decimals = number.substr(std::min(point + 1, number.size()));
  const auto digits = parse_integer<uint64_t>(concat(number.substr(0, point), decimals));
  if (!digits || decimals.size() > 19) return std::nullopt;
  unsigned __int128 divisor = 1;
  for (size_t i = 0; i < decimals.size(); ++i) divisor *= 10;
  const auto product = (static_cast<unsigned __int128>(*digits) * unit + divisor - 1) / divisor;
  if (product > INT64_MAX) return std::nullopt;
  return static_cast<uint64_t>(product);
}

Result<Bytes> parse_size(std::string_view text) {
  const std::string_view size = trim(text);
  const size_t end = std::min(size.find_first_not_of(kNumberCharacters), size.size());
  const auto unit = size_unit(trim(size.substr(end)));
  if (const auto count = unit ? scale_decimal(size.substr(0, end), *unit) : std::nullopt) {
    return Bytes{*count};
  }
  return Error{concat(quote(text), " is not a size"),
               "write a number of bytes below 8192P, or one such as 512M, 4g or 1.5GiB", EINVAL};
}

std::string to_string(Bytes size) {
  if (size.count < 1024) return concat(size.count, " B");
  double value = static_cast<double>(size.count) / 1024;
  size_t power = 0;
  for (; value >= 1024; value /= 1024) ++power;
  std::string number = fixed(value, 1);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return concat(number, ' ', "KMGTPE"[power], "iB");
}

Result<Duration> parse_duration(std::string_view text) {
  const std::string_view span = trim(text);
  const bool bare = span.find_first_not_of(kNumberCharacters) == std::string_view::npos;
  const bool clock = span.find(':') != std::string_view::npos;
  const bool days = span.find('-') != std::string_view::npos;
  const auto parsed = bare    ? scaled(span, 1s)
                      : days  ? days_duration(span)
                      : clock ? clock_duration(span)
                              : suffixed_duration(span);
  if (parsed) return *parsed;
  if (!days && clock_duration(concat("0:", span))) {
    return Error{concat(quote(text), " is not a duration, since it could be minutes or hours"),
                 concat("write 0:", span, " for minutes, or ", span, ":00 for hours"), EINVAL};
  }
  return Error{
      concat(quote(text), " is not a duration"),
      "write seconds, or one such as 250ms, 30m, 1.5h, 1:30:00 or 2-00:00:00, up to 100 years",
      EINVAL};
}

std::string format_duration(Duration span) {
  if (span < 1min) return concat(fixed(seconds(span), span < 10s ? 2 : 1), " s");
  if (span < 1h) return concat(span / 1min, " min ", span % 1min / 1s, " s");
  if (span < 24h) return concat(span / 1h, " h ", span % 1h / 1min, " min");
  return concat(span / 24h, " d ", span % 24h / 1h, " h");
}

double seconds(Duration span) {
  return std::chrono::duration<double>(span).count();
}

std::string format_timestamp(Timestamp moment) {
  // gmtime_r would load the time zone files, which UTC does not need.
  const auto day = std::chrono::floor<std::chrono::days>(moment);
  const std::chrono::year_month_day date(day);
  const auto time = moment - day;
  char buffer[64];
  std::snprintf(buffer, sizeof buffer, "%04d-%02u-%02uT%02d:%02d:%02d.%03dZ", int{date.year()},
                unsigned{date.month()}, unsigned{date.day()}, static_cast<int>(time / 1h),
                static_cast<int>(time % 1h / 1min), static_cast<int>(time % 1min / 1s),
                static_cast<int>(time % 1s / 1ms));
  return buffer;
}

Duration uptime() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

timespec time_until(Duration deadline) {
  const auto left = std::max(deadline - uptime(), Duration::zero()).count();
  return {left / 1'000'000'000, left % 1'000'000'000};
}

}  // namespace pinfold
