// The load sensor's values, which conf/gridengine.complexes declares. Nothing here has effects.
#pragma once

#include <vector>

#include "execd_plugin/gridengine/job_files.h"
#include "placement/zones.h"
#include "status/host.h"

namespace pinfold::gridengine {

// execd copies a value into a buffer of 1000 bytes without looking at its length.
inline constexpr size_t kLongestLoadValue = 900;
// An empty value would be taken for a malformed line.
inline constexpr const char* kNoLoadValue = "none";

[[nodiscard]] Variables load_values(const placement::Zones& zones,
                                    const std::vector<status::JobDevices>& jobs);

}  // namespace pinfold::gridengine
