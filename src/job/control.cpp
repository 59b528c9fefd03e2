#include "job/control.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "cgroup/freezer.h"
#include "cgroup/leaf.h"
#include "cgroup/rules_daemon.h"
#include "job/enclosure/enclosure.h"
#include "job/events.h"
#include "job/news.h"
#include "proc/process.h"

namespace pinfold::job {

namespace {

// Without the lock, a task that is just entering is frozen half way, and its supervisor waits for
// the thaw. But a supervisor that owns the job must stay free to pass on a kill.
Result<std::optional<Lock>> lock_to_suspend(Job& job) {
  const auto& owner = job.record().owner.process;
  if (!job.record().monitored && owner && owner->pid == getpid()) return job.lock_running_if_free();
  return TRY(job.lock_running());
}

}  // namespace

// The note comes first in both of these, so a job that is frozen without one can be thawed.
Status suspend(Job& job) {
  TRY(check_is_ours(job));
  TRY(check_caller_is_outside(job));
  const std::optional<Lock> lock = TRY(lock_to_suspend(job));
  if (cgroup::freezer_of(job.tree) != nullptr && note_suspension(job, true)) {
    job.log_failure(job.save_at_once(lock.has_value()), "cannot note that it is suspended");
  }
  if (TRY(cgroup::freeze(job.tree, uptime() + job.host->config().kill_timeout))) return {};
  return Error{
      concat("job ", job.record().id, " is suspended, but a process is still busy in the kernel"),
      "it stops as soon as it returns", ETIMEDOUT};
}

Status resume(Job& job) {
  TRY(check_is_ours(job));
  const std::optional<Lock> lock = TRY(job.lock_running_if_free());
  if (note_suspension(job, false)) {
    job.log_failure(job.save_at_once(lock.has_value()), "cannot note that it runs again");
  }
  return cgroup::thaw(job.tree);
}

Status send_signal(Job& job, int signal, Outcome if_killed) {
  TRY(check_caller_is_outside(job));
  const std::optional<Lock> lock = TRY(job.lock_running_if_free());
  if (signal == SIGKILL) {
    job.progress().killed = true;
    // A launcher may kill a job whose tasks have ended, only to clear it away.
    if (job.progress().tasks.size() > 0 || !job.progress().exit) {
      note_first_cause(job, if_killed);
    }
    job.log_failure(job.save_at_once(lock.has_value()), "cannot note that it was killed");
    if (!lock) mark_kill(job.tree);
  }
  return enclosure_of(job.record()).send_signal(job, signal);
}

Status adopt(Job& job, pid_t pid) {
  TRY(check_is_ours(job));
  const Lock lock = TRY(job.lock_running());
  const auto status = proc::status(pid);
  if (!status)
    return status.error()
        .with_remedy("give the pid of a running process")
        .with_kind(ErrorKind::bad_request);
  const pid_t process = status->process;
  if (process == 1 || process == getpid()) {
    return Error{concat("process ", process, " cannot be part of a job"), "give another pid",
                 EINVAL, ErrorKind::bad_request};
  }
  const auto holder = cgroup::holder_of(job.record().root, process);
  if (holder == to_string(job.record().id)) return {};
  if (holder && as_job_id(*holder)) {
    return Error{concat("process ", process, " belongs to job ", *holder),
                 "a process never leaves its job, so give another pid", EBUSY,
                 ErrorKind::bad_request};
  }
  job.progress().left_processes = true;
  TRY(job.save());
  job.log_failure(cgroup::exempt_from_rules({process}), "cgrulesengd may move its new process");
  const cgroup::Tree leaf =
      TRY(job.tree.ensure_leaf(std::to_string(process), cgroup::Tree::Cpuset::own));
  Status attached = cgroup::attach(job.tree, leaf, process);
  if (!attached) job.log_failure(leaf.remove(uptime()), "cannot remove an unused cgroup");
  return attached;
}

}  // namespace pinfold::job
