// Pools: the CPUs that the site sets apart under a name, and the default pool of all the others.
#pragma once

#include <string>

#include "base/id_set.h"
#include "resource/bookings.h"
#include "resource/request.h"
#include "resource/site.h"
#include "topology/topology.h"

namespace pinfold::placement {

// The pool's online CPUs that are not reserved. None, for a name that the site does not know.
[[nodiscard]] CpuSet pool_cpus(const topology::Topology& topology, const Site& site,
                               const std::string& pool);

// The isolated CPUs that count as reserved: those in no named pool, unless the site uses them all.
[[nodiscard]] CpuSet withheld_cpus(const topology::Topology& topology, const Site& site);

struct PoolBinding {
  CpuSet cpus;
  NodeSet mems;

  friend bool operator==(const PoolBinding&, const PoolBinding&) = default;
};

// Where the floating jobs of this class and pool run now. Neither set is ever empty: a pool with
// nothing left overlaps other jobs. No GPU's memory is among the nodes.
[[nodiscard]] PoolBinding pool_binding(const topology::Topology& topology, const Site& site,
                                       const Bookings& bookings, JobClass job_class,
                                       const std::string& pool);

}  // namespace pinfold::placement
