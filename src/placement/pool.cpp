#include "placement/pool.h"

namespace pinfold::placement {
namespace {

// Takes `unwanted` out of `set`, unless nothing would be left.
template <typename Set>
void avoid(Set& set, const Set& unwanted) {
  if (!unwanted.contains(set)) set -= unwanted;
}

}  // namespace

CpuSet pool_cpus(const topology::Topology& topology, const Site& site, const std::string& pool) {
  CpuSet cpus = topology.cpus() - site.reserved_cpus;
  if (pool.empty()) {
    for (const auto& [name, set_apart] : site.pools) cpus -= set_apart;
    return cpus;
  }
  const auto named = site.pools.find(pool);
  return named == site.pools.end() ? CpuSet() : cpus & named->second;
}

CpuSet withheld_cpus(const topology::Topology& topology, const Site& site) {
  CpuSet cpus = site.use_isolated_cpus ? CpuSet() : topology.isolated_cpus;
  for (const auto& [name, set_apart] : site.pools) cpus -= set_apart;
  return cpus;
}

PoolBinding pool_binding(const topology::Topology& topology, const Site& site,
                         const Bookings& bookings, JobClass job_class, const std::string& pool) {
  PoolBinding binding{pool_cpus(topology, site, pool), topology.memory_nodes()};
  // Hotplug or a new configuration can take a whole pool from under its jobs.
  if (binding.cpus.empty()) binding.cpus = pool_cpus(topology, site, "");
  if (binding.cpus.empty()) {
    binding.cpus = topology.cpus();
    avoid(binding.cpus, site.reserved_cpus);
  }
  const NodeSet whole_nodes = bookings.whole_nodes.any();
  avoid(binding.cpus, topology.cpus_of(whole_nodes));
  if (job_class != JobClass::reclaimed) avoid(binding.cpus, bookings.dedicated_cpus.any());

  if (binding.mems.empty()) binding.mems = topology.node_ids();
  avoid(binding.mems, topology.gpu_nodes());
  avoid(binding.mems, site.closed_nodes);
  avoid(binding.mems, whole_nodes);
  return binding;
}

}  // namespace pinfold::placement
