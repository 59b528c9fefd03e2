// Placement: which CPUs, memory and devices a request gets. It is a pure function, so a launch and
// `pinfold plan` decide alike. docs/placement.md has the rules.
#pragma once

#include "base/result.h"
#include "placement/pool.h"
#include "resource/bookings.h"
#include "resource/grant.h"
#include "resource/request.h"
#include "resource/site.h"
#include "topology/topology.h"

namespace pinfold::placement {

// A refusal says what is short and what is free. Its kind is
//   no_room      if other jobs' grants are in the way,
//   too_large    if the empty machine could not hold the request either,
//   bad_request  if the request contradicts itself or names what the machine lacks.
Result<Grant> place(const topology::Topology& topology, const Site& site, const Bookings& bookings,
                    const Request& request);

}  // namespace pinfold::placement
