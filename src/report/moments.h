// Moments and spans as people and other tools write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::accounting {

// "2026-01-05" or "2026-01-05T09:00[:00[.000]]", in UTC unless an offset follows.
[[nodiscard]] std::optional<Timestamp> parse_timestamp(std::string_view text);
// The same, or "7d" before `now`. The result is as format_timestamp() writes it.
Result<std::string> parse_moment(std::string_view text, Timestamp now);

// A Duration holds this many seconds. A damaged report can have more.
inline constexpr double kMostSeconds = 9e9;
// Cut to the range from 0 to kMostSeconds.
[[nodiscard]] Duration span_of_seconds(double count);

}  // namespace pinfold::accounting
