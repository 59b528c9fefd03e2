#include "job/task.h"

#include <cerrno>

#include "base/text.h"
#include "cgroup/counters.h"
#include "cgroup/cpuset.h"
#include "cgroup/freezer.h"
#include "cgroup/kill.h"
#include "cgroup/leaf.h"
#include "job/observed.h"

namespace pinfold::job {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLongestCommand = 1024;

Status check_open(const Job& job) {
  const JobId& id = job.record().id;
  if (job.progress().timed_out) {
    return Error{concat("job ", id, " has reached its time limit"), "start it again with more",
                 ETIME};
  }
  return cgroup::is_frozen(job.tree) ? refusal_while_suspended(id) : Status();
}

Status bind(Job& job, TaskLeaf& seat, const std::optional<CpuSet>& cpus) {
  const Grant& grant = job.record().grant;
  if (job.tree.with("cpuset") == nullptr && (cpus || !grant.floats))
    seat.affinity = cpus.value_or(grant.cpus);
  if (!cpus) return {};
  const auto now = grant.floats ? cgroup::binding_of(job.tree) : std::nullopt;
  const CpuSet& own = now ? now->cpus : grant.cpus;
  if (!own.contains(*cpus)) {
    return Error{concat("job ", job.record().id, " does not have CPUs ", *cpus - own),
                 concat("choose from its own, which are ", own), EINVAL};
  }
  if (*cpus == own && !grant.floats) return {};
  TRY(cgroup::bind_leaf(job.tree, seat.leaf, *cpus));
  job.progress().bindings[seat.name] = *cpus;
  return {};
}

void count_task(Job& job, const std::string& command) {
  ++job.progress().tasks;
  if (!job.progress().command) job.progress().command = printable(command, kLongestCommand);
}

// The owner may set limits on the leaf too, and removes it with its counters.
void save_foreign_counters(Job& job, const cgroup::Tree& leaf) {
  Usage& usage = job.progress().usage;
  const Usage counted = cgroup::read_counters(leaf);
  if (counted.oom_kills > 0U && counted.limit_exceeded == true) usage.limit_exceeded = true;
  if (const uint64_t kills = cgroup::unsummed_oom_kills(leaf)) {
    usage.oom_kills = usage.oom_kills.value_or(0) + kills;
  }
}

Result<cgroup::ProcessList> round_up(const Job& job, const cgroup::Tree& leaf) {
  cgroup::wait_for_new_processes(leaf);
  if (job.record().observed) return cgroup::list_processes(leaf, keepers(job));
  return TRY(cgroup::kill_all(leaf, job.host->config().kill_timeout)).found;
}

}  // namespace

Error refusal_while_suspended(const JobId& id) {
  return {concat("job ", id, " is suspended"), concat("run 'pinfold resume --job ", id, "' first"),
          EBUSY};
}

Result<TaskLeaf> join(Job& job, const Lock& /*lock*/, pid_t pid, const std::optional<CpuSet>& cpus,
                      const std::string& command) {
  TRY(check_is_ours(job));
  TRY(check_open(job));
  TaskLeaf seat{std::to_string(pid)};
  const ledger::Progress before = job.progress();
  const Status joined = [&]() -> Status {
    seat.leaf = TRY(job.tree.ensure_child(seat.name));
    TRY(bind(job, seat, cpus));
    count_task(job, command);
    return job.save();
  }();
  if (!joined) {
    job.progress() = before;
    if (const auto leaf = job.tree.open_child(seat.name)) leaf->remove(uptime()).ignore();
    return joined.error();
  }
  if (job.record().grant.memory) seat.oom_watch = cgroup::OomWatch(job.tree);
  return seat;
}

Status note_join(Job& job, const Lock& lock, pid_t pid, const std::string& command) {
  TRY(add_keeper(job, lock, pid));
  count_task(job, command);
  job.progress().left_processes = true;
  return job.save();
}

void note_end(Job& job, const Lock& /*lock*/, const TaskLeaf& seat, const TaskEnd& end) {
  ledger::Progress& progress = job.progress();
  if (progress.tasks > 0) --progress.tasks;
  if (end.exit && (!progress.exit || progress.exit->succeeded())) progress.exit = end.exit;
  Usage& usage = progress.usage;
  usage.user_time = usage.user_time.value_or(0s) + end.user_time;
  usage.system_time = usage.system_time.value_or(0s) + end.system_time;
  // A "no" speaks only of the kills so far: what the task left may overrun with nobody listening.
  const std::optional<bool> ran_out = seat.oom_watch.own_limit_ran_out();
  if (ran_out == true || (ran_out == false && cgroup::unsummed_oom_kills(job.tree) > 0)) {
    usage.limit_exceeded = std::max(usage.limit_exceeded, ran_out);
  }
}

Status leave(Job& job, const TaskLeaf& seat, const TaskEnd& end) {
  const auto lock = job.lock_running();
  if (!lock) return lock.error().code == ESRCH ? Status() : lock.error();
  note_end(job, *lock, seat, end);
  ledger::Progress& progress = job.progress();
  const bool empty = cgroup::await_empty(seat.leaf, {});
  if (!empty) progress.left_processes = true;
  const cgroup::Quarantine quarantine{job.host->config().freeze_quarantine};
  const auto drained = empty ? true : cgroup::drain(job.tree, seat.leaf, quarantine);
  if (!drained || !*drained) {
    TRY(job.save());
    return drained ? Status() : drained.error();
  }
  // The leaf's counters are saved before it goes.
  if (const uint64_t kills = cgroup::unsummed_oom_kills(seat.leaf)) {
    progress.usage.oom_kills = progress.usage.oom_kills.value_or(0) + kills;
  }
  progress.bindings.erase(seat.name);
  TRY(job.save());
  return seat.leaf.remove(uptime() + 1s);
}

Result<cgroup::ProcessList> dismiss(Job& job, const TaskLeaf& seat, const TaskEnd& end) {
  Lock lock = TRY(job.lock_running());
  auto rogues = round_up(job, seat.leaf);
  if (rogues) job.progress().rogues.add(*rogues);
  job.progress().left_processes = true;
  if (job.record().observed) {
    note_end(job, lock, seat, end);
    save_foreign_counters(job, seat.leaf);
  }
  TRY(job.save());
  lock.release();
  if (!job.record().observed) TRY(leave(job, seat, end));
  return rogues;
}

}  // namespace pinfold::job
