#include "job/recover.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "cgroup/waiting.h"
#include "delivery/deliverer.h"
#include "job/bindings.h"
#include "job/finish.h"
#include "job/job.h"
#include "job/monitor_process.h"
#include "proc/timed_read.h"
#include "scratch/backlog.h"

namespace pinfold::job {
namespace {

using namespace std::chrono_literals;

// Whoever holds the lock is alive, and at work on this job. But that may be a monitor which only
// saves a sample, or a Finish that is about to free what our caller needs. So a job that is over is
// waited for, as long as a Finish can take.
Result<Lock> lock_for_recovery(Job& job, bool orphaned) {
  const bool needs_us = job.progress().stage > Stage::running || orphaned;
  std::optional<Result<Lock>> lock;
  const auto answered = [&] {
    lock.emplace(job.lock(ledger::Journal::Wait::no));
    return *lock || lock->error().code != EWOULDBLOCK;
  };
  const Duration timeout = needs_us ? job.host->config().kill_timeout + 5s : 0s;
  static_cast<void>(cgroup::back_off_until(answered, uptime() + timeout));
  return std::move(*lock);
}

Status keep(Job& job, Lock lock) {
  TRY(restore_cpus(job));
  lock.release();
  return job.record().monitored && !has_monitor(job) ? spawn_monitor(job) : Status();
}

// Whether the scheduler has taken the job away from tasks whose supervisors are still at work.
bool was_taken_away(const Job& job) {
  const ledger::Tasks& tasks = job.progress().tasks;
  const auto is_alive = [](const std::string& name) {
    const auto pid = parse_integer<pid_t>(name);
    return pid && proc::identify_holder(*pid);
  };
  return job.record().owner.removal_kills && job.of_this_boot() &&
         job.progress().stage == Stage::running && !tasks.names.empty() &&
         std::ranges::all_of(tasks.names, is_alive);
}

Status recover_job(const Host& host, const JobId& id, Recovery& recovery) {
  Job job = TRY(Job::open(host, id));
  // Asked before the lock is taken, since the answer can take seconds. No owner comes back to life.
  const bool orphaned = is_orphaned(job);
  Lock lock = TRY(lock_for_recovery(job, orphaned));
  if (job.progress().stage == Stage::running && !orphaned) {
    ++recovery.kept;
    return keep(job, std::move(lock));
  }
  TRY(check_caller_is_outside(job));
  const bool newly_lost = job.progress().stage == Stage::running || is_lost_to_reboot(job);
  const Ending ending = finish_orphan(job, std::move(lock));
  if (ending.trouble) return *ending.trouble;
  (!ending.gone ? recovery.stuck : newly_lost ? recovery.lost : recovery.cleared).push_back(id);
  return {};
}

Status repair_ledger(const Host& host) {
  const auto root = host.usual_root();
  ledger::Ledger ledger = TRY(host.lock_ledger(root, Host::Repair::always));
  Status moved = resize_shared_pools(host, ledger, root);
  if (root) cgroup::tidy_root(*root);
  ledger.commit();
  return moved;
}

}  // namespace

bool is_orphaned(const Job& job) {
  if (!job.of_this_boot()) return true;
  const auto& process = job.record().owner.process;
  return (process && !proc::may_be_alive(*process)) || is_given_up(job);
}

bool is_given_up(const Job& job) {
  const std::string& path = job.record().owner.path;
  struct stat status {};
  return !path.empty() && lstat(path.c_str(), &status) != 0 && errno == ENOENT;
}

Cause note_orphaned(Job& job) {
  if (!was_taken_away(job)) return cause_of_orphan(job.record().owner);
  job.progress().killed = true;
  return Cause::none;
}

Ending finish_orphan(Job& job, Lock lock) {
  return finish(job, std::move(lock), note_orphaned(job));
}

Cause cause_of_orphan(const Owner& owner) {
  return owner.process ? Cause::lost : Cause::given_up;
}

Result<Recovery> recover(const Host& host) {
  Recovery recovery;
  if (const Status repaired = repair_ledger(host); !repaired)
    recovery.troubles.push_back(repaired.error());
  for (const JobId& id : TRY(list_jobs(host))) {
    const Status status = recover_job(host, id, recovery);
    if (status || status.failed_as(ErrorKind::gone)) continue;
    if (status.error().code == EWOULDBLOCK) {
      ++recovery.kept;
    } else {
      recovery.troubles.push_back(status.error());
    }
  }
  for (const auto start : {delivery::start_deliverer, scratch::start_remover}) {
    if (const Status started = start(host.config()); !started) {
      recovery.troubles.push_back(started.error());
    }
  }
  return recovery;
}

void recover_and_log(const Host& host) {
  const Result<Recovery> recovery = recover(host);
  if (!recovery) return log::error("cannot look for dead jobs: " + recovery.error().text());
  for (const JobId& id : recovery->lost)
    log::info(concat("finished job ", id, ", whose owner died"));
  for (const JobId& id : recovery->cleared)
    log::info(concat("completed the start or end of job ", id, ", which was left half done"));
  for (const JobId& id : recovery->stuck) log::warning(concat("job ", id, " has stuck processes"));
  for (const Error& trouble : recovery->troubles) log::warning(trouble.text());
}

}  // namespace pinfold::job
