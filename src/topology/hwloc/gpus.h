// The GPUs that an hwloc topology lists.
#pragma once

#include <hwloc.h>

#include <vector>

#include "resource/device.h"

namespace pinfold::topology {

// One for each card, however many of CUDA, NVML, OpenCL and the others have named it.
[[nodiscard]] std::vector<Device> gpus_in(hwloc_topology_t machine);

}  // namespace pinfold::topology
