#include "cli/commands.h"
#include "helper/caller.h"
#include "topology/compact.h"
#include "topology/hwloc/discover.h"

namespace pinfold::cli {

// The helper behind topology::of_host(). It has no options and needs no configuration.
Result<int> discover_topology_command(Arguments /*arguments*/) {
  const helper::Caller caller;
  const auto found = topology::discover();
  if (!found) return caller.answer(found.error()).error();
  TRY(caller.answer(helper::Reply{{helper::kValue, topology::to_compact(*found)}}));
  return 0;
}

}  // namespace pinfold::cli
