// Which series a snapshot makes. Their names and labels never change; docs/monitoring.md lists
// them.
#pragma once

#include <string>

#include "status/snapshot.h"

namespace pinfold::status {

// A whole page in Prometheus' text format. It holds no command line.
[[nodiscard]] std::string series_of(const Snapshot& snapshot);

}  // namespace pinfold::status
