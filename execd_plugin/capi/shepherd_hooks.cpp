// The shepherd's side of the C interface: a launcher's own process moves itself in and out.
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/helper.h"
#include "base/text.h"
#include "cgroup/cpuset.h"
#include "cgroup/leaf.h"
#include "cgroup/original_cgroups.h"
#include "execd_plugin/capi/boundary.h"
#include "job/task.h"
#include "job/task_setup.h"
#include "resource/request_text.h"

using namespace pinfold;
using namespace pinfold::execd;

struct pinfold_seat {
  Run run;
  pid_t shepherd = getpid();
  cgroup::OriginalCgroups origin;
  job::TaskLeaf seat;
  job::TaskEnd before = job::reaped_times();
  std::string_view oom_score;
  std::vector<std::string> variables;
  std::vector<char*> environment;  // points into `variables`
};

namespace {

// All that can fail or allocate comes before the move.
Result<std::unique_ptr<pinfold_seat>> make_seat(Run run) {
  const cgroup::Root& root = run.job.record().root;
  if (const auto id = job::job_of_caller(root)) {
    return Error{concat("this process is inside job ", *id, " already"),
                 "give each task a shepherd of its own", EBUSY};
  }
  auto seat = std::make_unique<pinfold_seat>();
  seat->origin = TRY(cgroup::OriginalCgroups::of_caller(root));
  seat->oom_score = job::oom_score_for(run.job);
  for (const auto& [name, value] : job::task_variables(run.job)) {
    seat->variables.push_back(concat(name, '=', value));
  }
  seat->environment = c_strings(seat->variables);
  seat->run = std::move(run);
  return seat;
}

Status move_in(const pinfold_seat& seat) {
  TRY(cgroup::attach(seat.run.job.tree, seat.seat.leaf, seat.shepherd));
  if (!seat.seat.affinity || cgroup::AffinityMask(seat.seat.affinity).apply(0)) return {};
  return os_error("set the task's CPUs");
}

Status move_out(pinfold_seat& seat, const std::optional<Exit>& exit) {
  // First, or the shepherd would put itself in quarantine.
  TRY(seat.origin.go_back());
  return job::leave(seat.run.job, seat.seat, job::end_of_task(exit, seat.before));
}

std::optional<Exit> exit_of(int wait_status) {
  if (wait_status == PINFOLD_NOT_RUN) return std::nullopt;
  if (WIFEXITED(wait_status)) return Exit{.code = WEXITSTATUS(wait_status)};
  if (WIFSIGNALED(wait_status)) return Exit{.signal = WTERMSIG(wait_status)};
  return std::nullopt;
}

}  // namespace

int pinfold_join(const pinfold_host* host, const pinfold_job* job, const char* cpus,
                 const char* command, pinfold_seat** seat, pinfold_error* error) {
  return guard(error, [&]() -> Status {
    TRY(check_given(seat, "the place for the pinfold_seat"));
    *seat = nullptr;
    TRY(check_given(command, "the command"));
    std::optional<CpuSet> part;
    if (cpus != nullptr) part = TRY(parse_cpus(cpus));
    auto taken = TRY(make_seat(TRY(open_run(host, job))));

    job::Lock lock = TRY(taken->run.job.lock_running());
    taken->seat = TRY(job::join(taken->run.job, lock, taken->shepherd, part, command));
    Status moved = move_in(*taken);
    lock.release();
    if (moved) {
      *seat = taken.release();
    } else {
      move_out(*taken, std::nullopt).ignore();
    }
    return moved;
  });
}

const char* const* pinfold_task_environment(const pinfold_seat* seat) {
  return seat == nullptr ? nullptr : seat->environment.data();
}

int pinfold_task_prepare(const pinfold_seat* seat) {
  if (seat == nullptr) return EINVAL;
  const int callers_errno = errno;
  const int code = seat->oom_score.empty() || job::set_oom_score(seat->oom_score) ? 0 : errno;
  errno = callers_errno;
  return code;
}

int pinfold_leave(pinfold_seat* seat, int wait_status, pinfold_error* error) {
  return guard(error, [&]() -> Status {
    TRY(check_given(seat, "the pinfold_seat"));
    const std::unique_ptr<pinfold_seat> owned(seat);
    if (seat->shepherd != getpid()) {
      return Error{concat("this seat is process ", seat->shepherd, "'s"),
                   "leave from the process that joined: a task never leaves its job", EPERM};
    }
    return move_out(*seat, exit_of(wait_status));
  });
}
