// This host's topology at the price of a few small reads. hwloc reads sysfs for every CPU and is
// slow to load, so it runs in a helper, once per boot or hotplug, and its answer is kept in the
// state directory beside a stamp of the hardware that it saw.
#pragma once

#include <string>

#include "base/result.h"
#include "topology/topology.h"

namespace pinfold::topology {

// The option with which the helper answers in the whole compact form.
inline constexpr const char* kWithNotes = "--notes";

// Without devices. A cache that is missing, stale, damaged or unwritable only costs time.
Result<Topology> of_host(const std::string& state_dir);

}  // namespace pinfold::topology
