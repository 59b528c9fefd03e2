// The format of /proc/PID/stat.
#pragma once

#include <unistd.h>

#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/units.h"

namespace pinfold::proc {

// The fields from the state on. The name before them can hold anything, parentheses too.
[[nodiscard]] inline std::vector<std::string_view> stat_fields(std::string_view stat) {
  return words(stat.substr(stat.rfind(')') + 1));
}

[[nodiscard]] inline Duration from_clock_ticks(uint64_t ticks) {
  return Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK) * static_cast<int64_t>(ticks);
}

}  // namespace pinfold::proc
