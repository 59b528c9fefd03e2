#include "cli/commands.h"
#include "terminal/output.h"
#include "topology/compact.h"
#include "topology/hwloc/discover.h"

namespace pinfold::cli {

// The helper behind topology::of_host(). It has no options and needs no configuration.
Result<int> discover_topology_command(Arguments /*arguments*/) {
  TRY(print(topology::to_compact(TRY(topology::discover())) + '\n'));
  return 0;
}

}  // namespace pinfold::cli
