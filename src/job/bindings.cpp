#include "job/bindings.h"

#include <cerrno>

#include "base/text.h"
#include "cgroup/cpuset.h"
#include "cgroup/walk.h"
#include "job/enclosure/enclosure.h"
#include "job/host_resources.h"
#include "placement/pool.h"
#include "topology/host.h"

namespace pinfold::job {
namespace {

using PoolBindings = std::map<std::string, placement::PoolBinding>;  // by pool_key()

Status move_job(const Host& host, const JobId& id, const PoolBindings& moved,
                const NodeSet& gpu_nodes) {
  const auto journal = ledger::Journal::open(host.store(), id);
  // Repairs need the ledger's lock, which we hold. Whoever makes them moves the job.
  if (!journal)
    return journal.error().code == EBADMSG ? Status() : cgroup::unless_vanished(journal.error());
  const ledger::Record& record = journal->record();
  const auto binding = moved.find(ledger::pool_key(record.grant.job_class, record.grant.pool));
  if (binding == moved.end() || !record.grant.floats || !is_enforced(record)) return {};
  const cgroup::Tree tree = TRY(cgroup::Tree::open(record.root, to_string(id)));
  const cgroup::Binding wanted{binding->second.cpus,
                               binding->second.mems | (record.grant.mems & gpu_nodes)};
  return cgroup::unless_vanished(cgroup::rebind(tree, wanted, journal->progress().bindings));
}

}  // namespace

Status resize_shared_pools(const Host& host, ledger::Ledger& ledger,
                           const topology::Topology& topology, const Site& site) {
  PoolBindings moved;
  const Bookings& bookings = ledger.bookings();
  for (const JobClass job_class : {JobClass::shared, JobClass::reclaimed}) {
    for (const auto& [pool, jobs] :
         job_class == JobClass::shared ? bookings.shared_jobs : bookings.reclaimed_jobs) {
      placement::PoolBinding binding =
          placement::pool_binding(topology, site, bookings, job_class, pool);
      const std::string key = ledger::pool_key(job_class, pool);
      if (ledger.pool_bindings()[key] != ledger::binding_text(binding.cpus, binding.mems))
        moved[key] = std::move(binding);
    }
  }
  if (moved.empty()) return {};

  TRY(ledger.begin_change());
  // Should a move fail, the next caller must try them all again.
  for (const auto& [key, binding] : moved) ledger.pool_bindings()[key].clear();
  for (const JobId& id : TRY(ledger::list_ids(TRY(host.store().floating())))) {
    const Status status = move_job(host, id, moved, topology.gpu_nodes());
    if (!status) return status.error().during(concat("moving job ", id, " within its pool"));
  }
  for (const auto& [key, binding] : moved)
    ledger.pool_bindings()[key] = ledger::binding_text(binding.cpus, binding.mems);
  return {};
}

Status resize_shared_pools(const Host& host, ledger::Ledger& ledger,
                           const std::optional<cgroup::Root>& root) {
  if (ledger.bookings().shared_jobs.empty() && ledger.bookings().reclaimed_jobs.empty()) return {};
  const topology::Topology topology = TRY(topology::of_host(host.config().state_dir));
  // After hotplug a v1 root needs its CPUs back before its jobs can have them.
  if (root) log::if_failed(cgroup::prepare_root(*root), "cannot prepare the cgroup root");
  return resize_shared_pools(host, ledger, topology,
                             site_within(root, host.config().site, topology));
}

bool is_displaced(const Job& job) {
  if (job.record().grant.floats || !is_enforced(job.record())) return false;
  const auto binding = cgroup::binding_of(job.tree);
  return binding && binding->cpus != job.record().grant.cpus;
}

Status restore_cpus(Job& job) {
  if (!is_displaced(job)) return {};
  if (!std::exchange(job.progress().degraded, true)) TRY(job.save());
  TRY(cgroup::prepare_root(job.record().root));
  const Grant& grant = job.record().grant;
  return cgroup::restore_binding(job.tree, {grant.cpus, grant.mems}, job.progress().bindings);
}

}  // namespace pinfold::job
