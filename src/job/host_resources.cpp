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

// A root may not have got a CPU or a node that has come since, as it would at the next start.
void restore_root_cpus(const cgroup::Root& root, const topology::Topology& topology) {
  const auto binding = cgroup::binding_of(root);
  if (!binding || (binding->cpus.contains(topology.cpus()) &&
                   binding->mems.contains(topology.memory_nodes()))) {
    return;
  }
  if (Directory::open(root.hierarchies.front().directory)) {
    log::if_failed(cgroup::prepare_root(root), "cannot prepare the cgroup root");
  }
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
  if (root) restore_root_cpus(*root, seen.topology);
  seen.site = site_within(root, config.site, seen.topology);
  if (const Status summed = ledger.is_valid() ? Status() : ledger.rebuild(); !summed) {
    return summed.error().code == EBADMSG ? summed.error().with_remedy("run 'pinfold gc'")
                                          : summed.error();
  }
  seen.bookings = with_unowned(ledger.bookings(), seen.unowned);
  return seen;
}

Site site_within(const std::optional<cgroup::Root>& root, Site site,
                 const topology::Topology& topology) {
  site.reserved_cpus |= placement::withheld_cpus(topology, site);
  if (const auto binding = root ? cgroup::binding_of(*root) : std::nullopt) {
    site.reserved_cpus |= topology.cpus() - binding->cpus;
    site.closed_nodes = topology.memory_nodes() - binding->mems;
  }
  return site;
}

}  // namespace pinfold::job
