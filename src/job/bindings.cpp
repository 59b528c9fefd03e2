#include "job/bindings.h"

#include <cerrno>

#include "base/text.h"
#include "cgroup/cpuset.h"
#include "cgroup/walk.h"
#include "job/enclosure/enclosure.h"
#include "job/host_resources.h"
#include "ledger/floating.h"
#include "placement/pool.h"
#include "topology/host.h"

namespace pinfold::job {
namespace {

struct PoolMove {
  cgroup::Binding from;  // empty if it is not known
  cgroup::Binding to;
};
using PoolMoves = std::map<std::string, PoolMove>;  // by pool_key()

// What is to be done for all the jobs whose marks have one text. With neither, each needs its
// journal.
struct Shortcut {
  bool stays = false;
  std::optional<cgroup::CpuWriter> writer;
};

Shortcut shortcut_for(std::string_view text, const PoolMoves& moved) {
  const auto mark = ledger::decode_mark(text);
  if (!mark) return {};
  const auto move = moved.find(mark->pool_key);
  if (move == moved.end() || !mark->cpuset) return {.stays = true};
  const auto& [from, to] = move->second;
  if (from.mems != to.mems) return {};
  return {.writer = cgroup::CpuWriter::open(*mark->cpuset, from.cpus, to.cpus)};
}

Status move_job(const Host& host, const JobId& id, const PoolMoves& moved,
                const NodeSet& gpu_nodes) {
  const auto journal = ledger::Journal::open(host.store(), id);
  // Repairs need the ledger's lock, which we hold. Whoever makes them moves the job.
  if (!journal)
    return journal.error().code == EBADMSG ? Status() : cgroup::unless_vanished(journal.error());
  const ledger::Record& record = journal->record();
  const auto binding = moved.find(ledger::pool_key(record.grant.job_class, record.grant.pool));
  if (binding == moved.end() || !record.grant.floats || !is_enforced(record)) return {};
  const cgroup::Tree tree = TRY(cgroup::Tree::open(record.root, to_string(id)));
  const cgroup::Binding wanted{binding->second.to.cpus,
                               binding->second.to.mems | (record.grant.mems & gpu_nodes)};
  return cgroup::unless_vanished(cgroup::rebind(tree, wanted, journal->progress().bindings));
}

Status move_jobs(const Host& host, const PoolMoves& moved, const NodeSet& gpu_nodes) {
  const Directory floating = TRY(host.store().floating());
  const auto marks = TRY(ledger::read_marks(floating));
  for (const auto& [text, names] : marks) {
    const Shortcut shortcut = shortcut_for(text, moved);
    if (shortcut.stays) continue;
    for (const std::string& name : names) {
      if (shortcut.writer && shortcut.writer->write_to(name)) continue;
      const auto id = as_job_id(name);
      const Status status = id ? move_job(host, *id, moved, gpu_nodes) : Status();
      if (!status) return status.error().during(concat("moving job ", name, " within its pool"));
    }
  }
  return {};
}

}  // namespace

Status resize_shared_pools(const Host& host, ledger::Ledger& ledger,
                           const topology::Topology& topology, const Site& site) {
  PoolMoves moved;
  const Bookings& bookings = ledger.bookings();
  for (const JobClass job_class : {JobClass::shared, JobClass::reclaimed}) {
    for (const auto& [pool, jobs] :
         job_class == JobClass::shared ? bookings.shared_jobs : bookings.reclaimed_jobs) {
      const placement::PoolBinding binding =
          placement::pool_binding(topology, site, bookings, job_class, pool);
      const std::string key = ledger::pool_key(job_class, pool);
      PoolMove move{ledger.pool_bindings()[key], {binding.cpus, binding.mems}};
      if (move.from != move.to) moved[key] = std::move(move);
    }
  }
  if (moved.empty()) return {};

  TRY(ledger.begin_change());
  // Should a move fail, the next caller must try them all again.
  for (const auto& [key, move] : moved) ledger.pool_bindings()[key] = {};
  TRY(move_jobs(host, moved, topology.gpu_nodes()));
  for (const auto& [key, move] : moved) ledger.pool_bindings()[key] = move.to;
  return {};
}

Status resize_shared_pools(const Host& host, ledger::Ledger& ledger,
                           const std::optional<cgroup::Root>& root) {
  if (ledger.bookings().shared_jobs.empty() && ledger.bookings().reclaimed_jobs.empty()) return {};
  const topology::Topology topology = TRY(topology::of_host(host.config().state_dir));
  return resize_shared_pools(host, ledger, topology,
                             site_within_restored(root, host.config().site, topology));
}

bool is_where_its_pool_is(const ledger::Record& record, const ledger::Sums& sums) {
  if (!is_enforced(record)) return true;
  const auto pool =
      sums.pool_bindings.find(ledger::pool_key(record.grant.job_class, record.grant.pool));
  const auto tree = cgroup::Tree::open(record.root, to_string(record.id));
  if (pool == sums.pool_bindings.end() || !tree) return false;
  const auto now = cgroup::binding_of(*tree);
  if (!now) return true;
  // A job with a GPU has that card's memory node too.
  return pool->second.cpus == now->cpus &&
         (pool->second.mems == now->mems || !record.grant.devices.empty());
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
