#include "shepherd/supervise.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "job/monitor.h"

namespace pinfold::shepherd {
namespace {

using namespace std::chrono_literals;

// Moving between cgroups can wait for an RCU grace period, which a very short task is spared.
constexpr Duration kLeaveServiceAfter = 50ms;

// systemd would signal us when that service restarts, and we would pass it on to the task.
void leave_service(job::Run& run) {
  const auto own = proc::memberships(getpid()).value_or({});
  const auto is_service = [](const auto& member) { return member.path.ends_with(".service"); };
  if (std::ranges::any_of(own, is_service)) job::move_to_supervisors(run.internals());
}

class Shepherd {
 public:
  Shepherd(job::Run& run, const Task& task, const Signals& signals)
      : run_(run),
        task_(task),
        signals_(signals),
        shares_terminal_((!task.user || task.user->uid == getuid()) && has_terminal()) {}

  Result<job::Task> begin() {
    const auto spawn = [this](const job::TaskSetup& setup, cgroup::Entrance& entrance) -> Status {
      child_ =
          TRY(Child::spawn(task_, setup, entrance, signals_.original_mask(), shares_terminal_));
      return {};
    };
    job::Task entered =
        TRY(run_.enter({.command = task_.shown_command.value_or(shell_line(task_.command)),
                        .cpus = task_.cpus,
                        .spawn = spawn,
                        .spawns_supervisor = task_.hooks != nullptr}));
    if (shares_terminal_) Signals::catch_up(child_.pid());
    leave_service_at_ = uptime() + kLeaveServiceAfter;
    return entered;
  }

  [[nodiscard]] std::optional<Exit> wait(Duration deadline) {
    if (leave_service_at_ && uptime() >= *leave_service_at_) {
      leave_service(run_);
      leave_service_at_.reset();
    }
    deadline = std::min(deadline, leave_service_at_.value_or(deadline));
    Hooks* hooks = task_.hooks;
    if (hooks != nullptr) deadline = std::min(deadline, hooks->poll(child_.pid()));
    const auto exit = signals_.wait(child_.pid(), shares_terminal_, deadline, hooks);
    return exit && hooks != nullptr ? hooks->conclude(*exit) : exit;
  }

  [[nodiscard]] Outcome outcome(const Exit& exit, job::Ending ending) const {
    return {exit, run_.has_timed_out(), child_.exec_failure(task_), std::move(ending),
            {},   run_.wants_footer()};
  }

  [[nodiscard]] pid_t child() const { return child_.pid(); }

 private:
  job::Run& run_;
  const Task& task_;
  const Signals& signals_;
  bool shares_terminal_;
  Child child_;
  std::optional<Duration> leave_service_at_;
};

Exit monitor_until_exit(job::Monitor& monitor, Shepherd& shepherd) {
  while (!monitor.has_killed()) {
    if (const auto exit = shepherd.wait(monitor.due())) return *exit;
    monitor.poll();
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
  job::Run run = TRY(job::Run::start(host, launch));
  return lead_job(run, task, signals);
}

Result<Outcome> lead_job(job::Run& run, const Task& task, const Signals& signals) {
  Shepherd shepherd(run, task, signals);
  Result<job::Task> entered = shepherd.begin();
  if (!entered) {
    run.abandon();
    return entered.error();
  }
  // A kill that came between Start and Enter found nothing to kill.
  if (run.was_killed()) kill(shepherd.child(), SIGKILL);
  job::Monitor monitor(run.internals(),
                       [&] { return task.hooks != nullptr && task.hooks->is_winding_down(); });
  const Exit exit = monitor_until_exit(monitor, shepherd);
  monitor.stop();
  job::Ending ending = run.finish_after(*entered, exit);
  reap_orphans();
  return shepherd.outcome(exit, std::move(ending));
}

Result<Outcome> run_task(job::Run& run, const Task& task, const Signals& signals) {
  TRY(check_can_become(task.user));
  Shepherd shepherd(run, task, signals);
  job::Task entered = TRY(shepherd.begin());
  std::optional<Exit> exit;
  while (!exit) exit = shepherd.wait(uptime() + 24h);
  const Usage counters = task.hooks != nullptr ? entered.counters() : Usage();
  // Nobody else knows how the task ended.
  const auto left = run.internals().retry_after_timeouts("a task's end is held up",
                                                         [&] { return run.leave(entered, exit); });
  run.internals().log_failure(left, "a task cannot leave it");
  Outcome outcome =
      shepherd.outcome(*exit, {.trouble = left ? std::nullopt : std::optional(left.error())});
  outcome.counters = counters;
  return outcome;
}

}  // namespace pinfold::shepherd
