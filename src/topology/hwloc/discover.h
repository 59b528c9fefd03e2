// Topologies from hwloc. This is in libheavy; a launch calls of_host() instead.
//
// These functions remove HWLOC_* from the environment, since hwloc would let those variables swap
// the machine for another. So call them before starting threads.
#pragma once

#include <string>

#include "base/result.h"
#include "topology/topology.h"

namespace pinfold::topology {

// This host, with the CPUs and nodes outside the caller's cpuset, and without devices.
Result<Topology> discover();

// An hwloc XML file with its GPUs, or a synthetic description such as "pack:2 numa:2 core:4 pu:2".
Result<Topology> load(const std::string& file_or_synthetic);

}  // namespace pinfold::topology
