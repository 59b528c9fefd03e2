#pragma once

#include <string>

#include "placement/free_resources.h"

namespace pinfold::status {

// A line for each NUMA node, with a mark for each core and device, and a legend. What `after` has
// booked beyond `before` is marked as the plan's.
[[nodiscard]] std::string machine_picture(const placement::FreeResources& before,
                                          const placement::FreeResources& after,
                                          const std::string& pool);

}  // namespace pinfold::status
