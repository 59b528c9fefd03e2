#include "job/host_resources.h"

#include <cerrno>

#include "base/log.h"
#include "cgroup/cpuset.h"
#include "device/inventory.h"
#include "job/host.h"
#include "job/unowned_memory.h"
#include "ledger/ledger.h"
#include "placement/pool.h"
#include "topology/host.h"

namespace pinfold::job {
namespace {

Site limited_to(const std::optional<cgroup::Binding>& root, Site site,
                const topology::Topology& topology) {
  site.reserved_cpus |= placement::withheld_cpus(topology, site);
  if (root) {
    site.reserved_cpus |= topology.cpus() - root->cpus;
    site.closed_nodes = topology.memory_nodes() - root->mems;
  }
  return site;
}

}  // namespace

Result<HostResources> host_resources(const Config& config) {
  const auto host = TRY(Host::open(config));
  HostResources seen;
  seen.topology = TRY(topology::of_host(config.state_dir));
  topology::attach_devices(seen.topology, TRY(device::inventory(config.devices, config.state_dir)));
  seen.unowned = unowned_memory(*host, seen.topology);
  const auto root = host->usual_root();
  ledger::Ledger ledger = TRY(ledger::Ledger::lock(host->store()));
  seen.site = site_within_restored(root, config.site, seen.topology);
  if (const Status summed = ledger.is_valid() ? Status() : ledger.rebuild(); !summed) {
    return summed.error().code == EBADMSG ? summed.error().with_remedy("run 'pinfold gc'")
                                          : summed.error();
  }
  seen.bookings = with_unowned(ledger.bookings(), seen.unowned);
  return seen;
}

Site site_within(const std::optional<cgroup::Root>& root, Site site,
                 const topology::Topology& topology) {
  return limited_to(root ? cgroup::binding_of(*root) : std::nullopt, std::move(site), topology);
}

Site site_within_restored(const std::optional<cgroup::Root>& root, Site site,
                          const topology::Topology& topology) {
  auto binding = root ? cgroup::binding_of(*root) : std::nullopt;
  const bool is_narrow = binding && !(binding->cpus.contains(topology.cpus()) &&
                                      binding->mems.contains(topology.memory_nodes()));
  if (root && is_narrow && Directory::open(root->hierarchies.front().directory)) {
    log::if_failed(cgroup::prepare_root(*root), "cannot prepare the cgroup root");
    binding = cgroup::binding_of(*root);
  }
  return limited_to(binding, std::move(site), topology);
}

}  // namespace pinfold::job
