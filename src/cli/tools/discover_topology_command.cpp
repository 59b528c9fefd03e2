#include "cli/commands.h"
#include "helper/caller.h"
#include "topology/compact.h"
#include "topology/host.h"
#include "topology/hwloc/discover.h"

namespace pinfold::cli {

// The helper behind topology::of_host(). It needs no configuration.
Result<int> discover_topology_command(Arguments arguments) {
  const helper::Caller caller;
  const auto found = topology::discover();
  if (!found) return caller.answer(found.error()).error();
  const bool with_notes = std::string_view(arguments.back()) == topology::kWithNotes;
  const std::string text = with_notes ? topology::to_compact(*found) : topology::to_numbers(*found);
  TRY(caller.answer(helper::Reply{{helper::kValue, text}}));
  return 0;
}

}  // namespace pinfold::cli
