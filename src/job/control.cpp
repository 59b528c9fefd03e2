#include "job/control.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "cgroup/freezer.h"
#include "cgroup/kill.h"
#include "cgroup/leaf.h"
#include "cgroup/members.h"
#include "job/observed.h"
#include "proc/process.h"

namespace pinfold::job {

Status suspend(Job& job) {
  TRY(check_is_ours(job));
  TRY(check_caller_is_outside(job));
  const Lock lock = TRY(job.lock_running());
  if (TRY(cgroup::freeze(job.tree, uptime() + job.host->config().kill_timeout))) return {};
  return Error{
      concat("job ", job.record().id, " is suspended, but a process is still busy in the kernel"),
      "it stops as soon as it returns", ETIMEDOUT};
}

Status resume(Job& job) {
  TRY(check_is_ours(job));
  const Lock lock = TRY(job.lock_running());
  return cgroup::thaw(job.tree);
}

Status send_signal(Job& job, int signal) {
  TRY(check_caller_is_outside(job));
  const Lock lock = TRY(job.lock_running());
  if (signal == SIGKILL) {
    // A full disk must not keep a job alive.
    job.progress().killed = true;
    job.save().ignore();
  }
  // Its keepers must live to tell their scheduler, and they clear away what this one round misses.
  if (job.record().observed)
    return cgroup::signal_members(job.tree.tracker(), signal, keepers(job));
  if (signal != SIGKILL) return cgroup::signal_all(job.tree, signal);
  const cgroup::ProcessList stuck =
      TRY(cgroup::kill_all(job.tree, job.host->config().kill_timeout)).stuck;
  if (stuck.count == 0) return {};
  return Error{concat("job ", job.record().id, " has ", stuck.count, " stuck, such as process ",
                      stuck.processes.front().pid),
               "they die once the kernel lets go of them", EBUSY};
}

Status adopt(Job& job, pid_t pid) {
  TRY(check_is_ours(job));
  const Lock lock = TRY(job.lock_running());
  const auto status = proc::status(pid);
  if (!status) return status.error().with_remedy("give the pid of a running process");
  const pid_t process = status->process;
  if (process == 1 || process == getpid()) {
    return Error{concat("process ", process, " cannot be part of a job"), "give another pid",
                 EINVAL};
  }
  const auto holder = cgroup::holder_of(job.record().root, process);
  if (holder == to_string(job.record().id)) return {};
  if (holder && ledger::as_job_id(*holder)) {
    return Error{concat("process ", process, " belongs to job ", *holder),
                 "a process never leaves its job, so give another pid", EBUSY};
  }
  job.progress().left_processes = true;
  TRY(job.save());
  const cgroup::Tree leaf = TRY(job.tree.ensure_child(std::to_string(process)));
  Status attached = cgroup::attach(job.tree, leaf, process);
  if (!attached) leaf.remove(uptime()).ignore();
  return attached;
}

}  // namespace pinfold::job
