#include "shepherd/supervise.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "job/resident.h"
#include "job/task.h"
#include "job/task_setup.h"

namespace pinfold::shepherd {
namespace {

using namespace std::chrono_literals;

// Moving between cgroups can wait for an RCU grace period, which a very short task is spared.
constexpr Duration kShelterAfter = 50ms;

// systemd would signal us when that service restarts, and we would pass it on to the task.
void leave_service(const job::Job& job) {
  const auto own = proc::memberships(getpid()).value_or({});
  const auto is_service = [](const auto& member) { return member.path.ends_with(".service"); };
  if (std::ranges::any_of(own, is_service))
    cgroup::move_to_supervisors(job.record().root, getpid()).ignore();
}

class Shepherd {
 public:
  Shepherd(job::Job& job, const Task& task, const Signals& signals)
      : job_(job),
        task_(task),
        signals_(signals),
        shares_terminal_((!task.user || task.user->uid == getuid()) && has_terminal()) {}

  Status begin() {
    job::Lock lock = TRY(job_.lock_running());
    const std::string command = task_.shown_command.value_or(join(task_.command, " "));
    seat_ = TRY(job::join(job_, lock, getpid(), task_.cpus, command));
    before_ = job::reaped_times();
    auto child = Child::spawn(job_, seat_, task_, signals_.original_mask(), shares_terminal_);
    if (child) {
      child_ = std::move(*child);
      if (shares_terminal_) Signals::catch_up(child_.pid());
      shelter_at_ = uptime() + kShelterAfter;
      return {};
    }
    lock.release();
    job::leave(job_, seat_, {}).ignore();
    return child.error();
  }

  [[nodiscard]] std::optional<Exit> wait(Duration deadline) {
    if (shelter_at_ && uptime() >= *shelter_at_) {
      leave_service(job_);
      shelter_at_.reset();
    }
    deadline = std::min(deadline, shelter_at_.value_or(deadline));
    Hooks* hooks = task_.hooks;
    if (hooks != nullptr) deadline = std::min(deadline, hooks->attend(child_.pid()));
    const auto exit = signals_.wait(child_.pid(), shares_terminal_, deadline, hooks);
    return exit && hooks != nullptr ? hooks->conclude(*exit) : exit;
  }

  [[nodiscard]] job::TaskEnd end(const Exit& exit) const { return job::end_of_task(exit, before_); }

  [[nodiscard]] Outcome outcome(const Exit& exit, job::Ending ending) const {
    return {exit, job_.progress().timed_out, child_.exec_failure(task_), std::move(ending)};
  }

  [[nodiscard]] const job::TaskLeaf& seat() const { return seat_; }
  [[nodiscard]] pid_t task() const { return child_.pid(); }

 private:
  job::Job& job_;
  const Task& task_;
  const Signals& signals_;
  bool shares_terminal_;
  job::TaskLeaf seat_;
  job::TaskEnd before_;
  Child child_;
  std::optional<Duration> shelter_at_;
};

Exit attend_until_exit(job::Job& job, Shepherd& shepherd) {
  job::Resident resident(job);
  while (!resident.has_killed()) {
    if (const auto exit = shepherd.wait(resident.due())) return *exit;
    resident.attend();
  }
  // A task that SIGKILL has not ended by now is stuck, and the report says so.
  return shepherd.wait(uptime() + 1s).value_or(Exit{.signal = SIGKILL});
}

}  // namespace

Result<Outcome> run_job(const job::Host& host, job::Launch launch, const Task& task) {
  TRY(check_can_become(task.user));
  const Signals signals;
  launch.user = task.user;
  launch.owner = {TRY(proc::identify(getpid()))};
  job::Job job = TRY(job::start(host, launch));
  return lead_job(job, task, signals);
}

Result<Outcome> lead_job(job::Job& job, const Task& task, const Signals& signals) {
  Shepherd shepherd(job, task, signals);
  if (const Status begun = shepherd.begin(); !begun) {
    job::abandon(job).ignore();
    return begun.error();
  }
  // A kill that came between Start and Join found nothing to kill.
  if (job.progress().killed) kill(shepherd.task(), SIGKILL);
  const Exit exit = attend_until_exit(job, shepherd);

  job::Ending ending;
  if (auto lock = job.lock()) {
    job::note_end(job, *lock, shepherd.seat(), shepherd.end(exit));
    ending = job::finish(job, std::move(*lock));
  } else if (lock.error().code != ESRCH) {
    ending = {.trouble = lock.error(), .gone = false};
  }
  reap_orphans();
  return shepherd.outcome(exit, std::move(ending));
}

Result<Outcome> run_task(job::Job& job, const Task& task, const Signals& signals) {
  TRY(check_can_become(task.user));
  Shepherd shepherd(job, task, signals);
  TRY(shepherd.begin());
  std::optional<Exit> exit;
  while (!exit) exit = shepherd.wait(uptime() + 24h);
  const Status left = job::leave(job, shepherd.seat(), shepherd.end(*exit));
  return shepherd.outcome(*exit, {.trouble = left ? std::nullopt : std::optional(left.error())});
}

}  // namespace pinfold::shepherd
