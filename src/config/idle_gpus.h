// The keys idle_gpus_warn and idle_gpus_end.
#pragma once

#include <optional>
#include <string_view>

#include "config/rules.h"

namespace pinfold::config {

// A duration, or "never", with which a rule takes back what the top of the file says.
Result<Duration> parse_idle_time(std::string_view text);
// Unset for "never".
[[nodiscard]] std::optional<Duration> idle_time_in_force(const std::optional<Duration>& setting);

// Refuses settings that would end any job without a warning. `rules` were read from `document`.
Status check_idle_gpus(const Rules& rules, const Value& document);

}  // namespace pinfold::config
