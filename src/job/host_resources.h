// This host as placement sees it.
#pragma once

#include <optional>

#include "base/result.h"
#include "cgroup/root.h"
#include "config/config.h"
#include "resource/bookings.h"
#include "resource/site.h"
#include "topology/topology.h"

namespace pinfold::job {

struct HostResources {
  topology::Topology topology;  // with its devices
  Site site;                    // with what lies outside the cgroup root reserved
  Bookings bookings;            // with `unowned` among them
  BytesByNode unowned;          // as in job/unowned_memory.h
};

// Changes neither the ledger nor any cgroup.
Result<HostResources> host_resources(const Config& config);

// The site's rules, with the CPUs and nodes that `root` lacks put out of reach, and the
// isolated CPUs reserved.
[[nodiscard]] Site site_within(const std::optional<cgroup::Root>& root, Site site,
                               const topology::Topology& topology);
// The same, once a v1 root has got the CPUs and nodes that hotplug has brought since the last
// start.
[[nodiscard]] Site site_within_restored(const std::optional<cgroup::Root>& root, Site site,
                                        const topology::Topology& topology);

}  // namespace pinfold::job
