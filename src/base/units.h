// Sizes, durations and moments, and how people write them.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>

#include "base/result.h"

namespace pinfold {

struct Bytes {
  uint64_t count = 0;

  friend auto operator<=>(Bytes, Bytes) = default;
  // Sums and differences stop at the ends of the range, so an overcommitted node has 0 left.
  friend constexpr Bytes operator+(Bytes a, Bytes b) {
    return {a.count > UINT64_MAX - b.count ? UINT64_MAX : a.count + b.count};
  }
  friend constexpr Bytes operator-(Bytes a, Bytes b) {
    return {a.count > b.count ? a.count - b.count : 0};
  }
  constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
  constexpr Bytes& operator-=(Bytes other) { return *this = *this - other; }
};

constexpr Bytes kib(uint64_t count) {
  return {count << 10};
}
constexpr Bytes mib(uint64_t count) {
  return {count << 20};
}
constexpr Bytes gib(uint64_t count) {
  return {count << 30};
}

// "4096", "512M", "4g", "1.5GiB": binary in either letter case, and bytes when bare.
Result<Bytes> parse_size(std::string_view text);
// The decimal `number` ("1.5") times `unit`, rounded up so that nothing becomes 0. Unknown if it
// is no such number or the product passes 2^63 - 1. Each scheduler's dialect builds on this.
[[nodiscard]] std::optional<uint64_t> scale_decimal(std::string_view number, uint64_t unit);
// "1.5 GiB".
[[nodiscard]] std::string to_string(Bytes size);

using Duration = std::chrono::nanoseconds;

// "90" (seconds), "250ms", "1.5h", "1d12h", "1:30:00".
Result<Duration> parse_duration(std::string_view text);
// "0.25 s", "3 min 20 s", "2 h 5 min".
[[nodiscard]] std::string format_duration(Duration span);
[[nodiscard]] double seconds(Duration span);

using Timestamp = std::chrono::system_clock::time_point;

// "2026-01-05T09:00:00.000Z".
[[nodiscard]] std::string format_timestamp(Timestamp moment);
// The time since boot. Spans and deadlines use it, since it never jumps and all processes share it.
[[nodiscard]] Duration uptime();
// For a system call that waits. It is zero once that uptime has passed.
[[nodiscard]] timespec time_until(Duration deadline);

}  // namespace pinfold
