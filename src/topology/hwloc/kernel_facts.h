// What the kernel says of this host, and some or all releases of hwloc do not.
#pragma once

#include <string>

#include "topology/topology.h"

namespace pinfold::topology {

// Adds the isolated CPUs, and marks the nodes that are GPUs' memory. This can wait for a card.
// `root` stands before every path, and is empty on a real host.
void add_kernel_facts(const std::string& root, Topology& topology);

}  // namespace pinfold::topology
