#include "report/moments.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <ctime>

#include "base/text.h"

namespace pinfold::accounting {

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  const std::string whole(text);
  const char* rest = nullptr;
  tm parts{};
  for (const char* form : {"%FT%T", "%F %T", "%FT%R", "%F %R", "%F"}) {
    parts = {};
    if ((rest = strptime(whole.c_str(), form, &parts)) != nullptr) break;
  }
  // A Timestamp ends in 2262.
  if (rest == nullptr || parts.tm_year < 70 || parts.tm_year > 361) return std::nullopt;
  Duration fraction{};
  if (*rest == '.') {
    Duration digit = std::chrono::seconds(1);
    while (std::isdigit(static_cast<unsigned char>(*++rest)) != 0)
      fraction += (digit /= 10) * (*rest - '0');
  }
  tm zone{};
  if (*rest != '\0') rest = strptime(rest, "%z", &zone);
  const int day = parts.tm_mday;
  const time_t moment = timegm(&parts) - zone.tm_gmtoff;
  // timegm() makes 30 February a day in March.
  if (rest == nullptr || *rest != '\0' || parts.tm_mday != day) return std::nullopt;
  return std::chrono::system_clock::from_time_t(moment) + fraction;
}

Result<std::string> parse_moment(std::string_view text, Timestamp now) {
  if (const auto moment = parse_timestamp(text)) return format_timestamp(*moment);
  // Without a unit, "2026" would be so many seconds ago, and "9:00" nine minutes.
  const bool has_unit = !text.empty() && std::isalpha(static_cast<unsigned char>(text.back())) != 0;
  if (const auto ago = parse_duration(text); ago && has_unit) {
    return format_timestamp(now - std::min(*ago, now.time_since_epoch()));
  }
  return Error{concat(quote(text), " is not a time"),
               "write 2026-01-05, 2026-01-05T09:00 (in UTC, or add +01:00), or 7d for 7 days ago",
               EINVAL};
}

Duration span_of_seconds(double count) {
  return std::chrono::round<Duration>(
      std::chrono::duration<double>(std::clamp(count, 0.0, kMostSeconds)));
}

}  // namespace pinfold::accounting
