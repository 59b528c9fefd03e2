#include "job/monitor.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/helper.h"
#include "base/text.h"
#include "cgroup/kill.h"
#include "job/finish.h"
#include "job/recover.h"
#include "job/resident.h"
#include "proc/timed_read.h"

namespace pinfold::job {
namespace {

using namespace std::chrono_literals;

// Looking at the journal costs more than an idle sample, and whoever ends a job kills its monitor.
constexpr Duration kLookAtJournalEvery = 5s;
constexpr Duration kLookAtOwnerEvery = 1s;
constexpr Duration kLongestRetry = 1min;

void sleep_until(Duration moment) {
  static_cast<void>(await(-1, 0, moment));
}

void attend_while_running(Job& job) {
  Resident resident(job);
  while (job.lock_running()) {
    for (const Duration look = uptime() + kLookAtJournalEvery; uptime() < look; resident.attend()) {
      const Duration next = job.record().owner.path.empty() ? look : uptime() + kLookAtOwnerEvery;
      sleep_until(std::min(resident.due(), next));
      if (!is_given_up(job)) continue;
      if (auto lock = job.lock_running()) finish_orphan(job, std::move(*lock));
      return;
    }
  }
}

}  // namespace

Status spawn_monitor(const Job& job) {
  const Config& config = job.host->config();
  std::vector<std::string> command{
      "pinfold",     "monitor",           "--job",       to_string(job.record().id),
      "--run-id",    job.record().run_id, "--state-dir", config.state_dir,
      "--spool-dir", config.spool_dir};
  if (!config.file.empty()) command.insert(command.end(), {"--config", config.file});
  const auto answer = run_helper(command, 2min);
  if (answer && !answer->empty()) return {};
  const Error error = answer ? Error{"it ended at once"} : answer.error();
  return error.during(concat("cannot start the monitor of job ", job.record().id));
}

bool has_monitor(const Job& job) {
  const auto& monitor = job.progress().monitor;
  return monitor && job.progress().monitor_boot_id == job.host->store().boot_id &&
         proc::may_be_alive(*monitor);
}

void stop_monitor(const Job& job) {
  if (has_monitor(job) && job.progress().monitor->pid != getpid()) {
    proc::signal_process(*job.progress().monitor, SIGKILL);
  }
}

Result<bool> enlist_monitor(Job& job) {
  const Lock lock = TRY(job.lock());
  if (has_monitor(job)) return false;
  job.progress().monitor = TRY(proc::identify(getpid()));
  job.progress().monitor_boot_id = job.host->store().boot_id;
  TRY(job.save());
  return true;
}

void serve_as_monitor(Job& job) {
  // Where it may not move, it serves from where it is.
  if (job.of_this_boot()) cgroup::move_to_supervisors(job.record().root, getpid()).ignore();
  attend_while_running(job);
  // A job that still reads as running has been released, or cannot be locked: it is not ours to
  // end.
  if (job.progress().stage <= Stage::running) return;
  for (Duration pause = 1s;; pause = std::min(pause * 2, kLongestRetry)) {
    static_cast<void>(cgroup::await_empty(job.tree, uptime() + kLongestRetry));
    if (finish(job).gone) return;
    sleep_until(uptime() + pause);
  }
}

}  // namespace pinfold::job
