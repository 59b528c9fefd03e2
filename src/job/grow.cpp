#include "job/grow.h"

#include "cgroup/cpuset.h"
#include "cgroup/leaf.h"
#include "job/bindings.h"
#include "job/host_resources.h"
#include "ledger/repair.h"
#include "placement/place.h"
#include "topology/host.h"

namespace pinfold::job {
namespace {

// The job's memory is placed anew around the wider set, and it loses no node.
Result<Grant> widen(Grant grant, const CpuSet& cpus, const topology::Topology& topology,
                    const Site& site, Bookings bookings) {
  bookings.subtract(grant);
  const Request request{.job_class = grant.job_class,
                        .pool = grant.pool,
                        .memory = grant.memory,
                        .cpus = grant.cpus | cpus};
  const Grant placed = TRY(placement::place(topology, site, bookings, request));
  grant.cpus = placed.cpus;
  grant.mems |= placed.mems;
  grant.memory_by_node = placed.memory_by_node;
  return grant;
}

Status pin_running_tasks(Job& job) {
  const CpuSet& cpus = job.record().grant.cpus;
  for (const std::string& name : TRY(job.tree.tracker().directory.list_directories())) {
    if (name == cgroup::kQuarantine || name == cgroup::kSessions ||
        job.progress().bindings.contains(name))
      continue;
    TRY(cgroup::bind_leaf(job.tree, TRY(job.tree.open_child(name)), cpus));
    job.progress().bindings[name] = cpus;
  }
  return job.save();
}

Status rewrite_grant(Job& job, const CpuSet& cpus) {
  const Host& host = *job.host;
  const Lock lock = TRY(job.lock_running());
  ledger::Record record = job.record();
  if (record.grant.floats || record.grant.cpus.contains(cpus)) return {};

  const topology::Topology topology = TRY(topology::of_host(host.config().state_dir));
  const Site site = site_within(record.root, host.config().site, topology);
  ledger::Ledger ledger = TRY(host.lock_ledger(record.root));
  record.grant = TRY(widen(record.grant, cpus, topology, site, ledger.bookings()));
  // The cgroups go first: whoever sees the new record must find its CPUs in force.
  if (!record.grant.is_watched()) {
    TRY(pin_running_tasks(job));
    TRY(cgroup::rebind(job.tree, {record.grant.cpus, record.grant.mems}, job.progress().bindings));
  }
  TRY(ledger.begin_change());
  // Every holder of the old file, this Job too, finds the new one when it next takes the lock.
  TRY(ledger::Journal::restore(host.store(), record));
  ledger::keep_copy(host.store(), TRY(ledger::Journal::open(host.store(), record.id)), job.tree);
  TRY(ledger.rebuild());
  // A pool that could not shrink is tried again by the next start or finish.
  job.log_failure(resize_shared_pools(host, ledger, topology, site),
                  "cannot take its new CPUs from the shared jobs");
  ledger.commit();
  return {};
}

}  // namespace

Status grow(Job& job, const CpuSet& cpus) {
  TRY(rewrite_grant(job, cpus));
  // Taking the lock brings the new record.
  TRY(job.lock_running()).release();
  return {};
}

}  // namespace pinfold::job
