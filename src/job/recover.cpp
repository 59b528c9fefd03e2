#include "job/recover.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "cgroup/freezer.h"
#include "cgroup/members.h"
#include "job/bindings.h"
#include "job/clear_out.h"
#include "job/enclosure/enclosure.h"
#include "job/finish.h"
#include "job/job.h"
#include "job/monitor_process.h"
#include "job/orphan.h"
#include "proc/process.h"
#include "report/spool.h"

namespace pinfold::job {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostProcessesLookedAt = 256;
// How long one locked job is waited for before the next has its turn.
constexpr Duration kTurnAtLock = 1s;

// Whether a job with a live owner is worth waiting for, should its lock be taken.
bool needs_care(const Job& job) {
  return job.progress().stage > Stage::running || lacks_monitor(job) ||
         (cgroup::is_frozen(job.tree) && !job.progress().suspended_since);
}

Status keep(Job& job, Lock lock) {
  // A scheduler suspends a job in its own cgroups with the same files, and does not tell us.
  if (enclosure_of(job.record()).is_ours() && !job.progress().suspended_since &&
      TRY(cgroup::thaw_abandoned_pauses(job.tree))) {
    log::warning(concat("thawed job ", job.record().id,
                        ", which was left frozen by a Pinfold process that died"));
  }
  TRY(restore_cpus(job));
  lock.release();
  return lacks_monitor(job) ? spawn_monitor(job) : Status();
}

// A job that has been looked at. No owner comes back to life, so that answer lasts.
struct Examined {
  JobId id;
  std::string run_id;
  bool orphaned = false;
  std::optional<Error> refusal;  // why the last wait for its lock ran out
};

// Returns false if the job needs recovery, and another process has its lock.
Result<bool> recover_job(Job& job, bool orphaned, report::SpoolSearch& search, Recovery& recovery) {
  auto lock = job.lock(ledger::Journal::Wait::no);
  if (!lock) {
    if (lock.error().code != EWOULDBLOCK) return lock.error();
    if (orphaned || needs_care(job)) return false;
    ++recovery.kept;
    return true;
  }
  if (job.progress().stage == Stage::running && !orphaned) {
    ++recovery.kept;
    TRY(keep(job, std::move(*lock)));
    return true;
  }
  TRY(check_caller_is_outside(job));
  const bool newly_lost = job.progress().stage == Stage::running || is_lost_to_reboot(job);
  const Ending ending = finish_orphan(job, std::move(*lock), &search);
  if (ending.trouble) return *ending.trouble;
  auto& list = !ending.gone ? recovery.stuck : newly_lost ? recovery.lost : recovery.cleared;
  list.push_back(job.record().id);
  return true;
}

// Returns whether the wait is over. It continues a holder that is stopped.
bool await_lock(const Host& host, Examined& seen) {
  auto job = Job::open(host, seen.id, seen.run_id);
  const auto lock = job ? job->journal.lock_within(kTurnAtLock) : job.error();
  if (lock || lock.error().code != ETIMEDOUT) return true;
  seen.refusal = lock.error();
  return false;
}

// A dead job's processes need not wait for its lock.
void leave_locked(const Host& host, const Examined& seen) {
  auto job = Job::open(host, seen.id, seen.run_id);
  if (!job) return;
  log::notice(concat("job ", seen.id, " is left for a later recovery: ",
                     seen.refusal ? seen.refusal->text() : "its lock is held"));
  if (seen.orphaned && check_caller_is_outside(*job)) {
    begin_ending_without_lock(*job, note_orphaned(*job));
  }
}

// Returns false if the job is to be tried again.
bool settle(const Result<bool>& is_done, Recovery& recovery) {
  if (is_done) return *is_done;
  if (!is_done.failed_as(ErrorKind::gone)) recovery.troubles.push_back(is_done.error());
  return true;
}

}  // namespace

bool lacks_monitor(const Job& job) {
  return job.progress().stage == Stage::running && job.record().monitored && !has_monitor(job);
}

bool may_be_slow_to_end(const Job& job) {
  std::vector<pid_t> pids = cgroup::processes(job.tree).value_or({});
  if (job.progress().stage > Stage::running) return !pids.empty();
  pids.resize(std::min(pids.size(), kMostProcessesLookedAt));
  return std::ranges::any_of(pids,
                             [](pid_t pid) { return proc::status(pid).value_or({}).state == 'D'; });
}

void recover_jobs(const Host& host, const std::vector<JobId>& ids, Recovery& recovery) {
  report::SpoolSearch search;
  std::vector<Examined> locked;
  std::vector<Examined> slow;
  for (const JobId& id : ids) {
    auto job = Job::open(host, id);
    if (!job) {
      settle(job.error(), recovery);
      continue;
    }
    // Asked before the lock is taken, since the answer can take seconds.
    const Examined seen{id, job->record().run_id, is_orphaned(*job)};
    const bool is_over = seen.orphaned || job->progress().stage > Stage::running;
    if (is_over && may_be_slow_to_end(*job)) {
      slow.push_back(seen);
    } else if (!settle(recover_job(*job, seen.orphaned, search, recovery), recovery)) {
      locked.push_back(seen);
    }
  }
  const auto is_settled = [&](const Examined& seen) {
    auto job = Job::open(host, seen.id, seen.run_id);
    return settle(job ? recover_job(*job, seen.orphaned, search, recovery) : job.error(), recovery);
  };
  for (const Examined& seen : slow) {
    std::erase_if(locked, is_settled);
    if (!is_settled(seen)) locked.push_back(seen);
  }
  // Whoever holds a lock may be a monitor that only saves a sample, or a Finish that is about to
  // free what our caller needs. So all of them together get as long as a Finish can take.
  const Duration deadline = uptime() + host.config().kill_timeout + 5s;
  while (!locked.empty() && uptime() < deadline) {
    for (Examined& seen : locked) {
      if (uptime() >= deadline || await_lock(host, seen)) break;
    }
    std::erase_if(locked, is_settled);
  }
  for (const Examined& seen : locked) leave_locked(host, seen);
  recovery.kept += locked.size();
}

void log_recovery(const Recovery& recovery) {
  for (const JobId& id : recovery.lost)
    log::info(concat("finished job ", id, ", whose owner died"));
  for (const JobId& id : recovery.cleared)
    log::info(concat("completed the start or end of job ", id, ", which was left half done"));
  for (const JobId& id : recovery.stuck) log::warning(concat("job ", id, " has stuck processes"));
  for (const Error& trouble : recovery.troubles) log::warning(trouble.text());
}

}  // namespace pinfold::job
