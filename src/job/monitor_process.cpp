#include "job/monitor_process.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "cgroup/kill.h"
#include "helper/process.h"
#include "job/clear_out.h"
#include "job/finish.h"
#include "job/monitor.h"
#include "job/orphan.h"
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

bool is_running(Job& job) {
  const Status running = job.refresh_running();
  job.log_failure(running, "its monitor stops");
  return static_cast<bool>(running);
}

Status finish_given_up(Job& job) {
  const auto kill = [&] { begin_ending_without_lock(job, note_orphaned(job)); };
  finish_orphan(job, TRY(job.lock_to_finish(Job::Retries::yes, kill)));
  return {};
}

void monitor_while_running(Job& job) {
  Monitor monitor(job);
  while (is_running(job)) {
    if (job.parked) monitor.poll();
    for (const Duration look = uptime() + kLookAtJournalEvery; uptime() < look; monitor.poll()) {
      const Duration next = job.record().owner.path.empty() ? look : uptime() + kLookAtOwnerEvery;
      sleep_until(std::min(monitor.due(), next));
      if (!is_given_up(job)) continue;
      monitor.stop();
      return job.log_failure(finish_given_up(job), "its monitor cannot finish it");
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
  const auto reply = helper::call(command, 2min);
  if (reply) return {};
  // Whatever stopped it, such as a configuration that has changed, is no fault of the request.
  return Error{reply.error().cause, reply.error().remedy}.during(
      concat("cannot start the monitor of job ", job.record().id));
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

Result<bool> register_monitor(Job& job) {
  const Lock lock = TRY(job.lock());
  if (has_monitor(job)) return false;
  job.progress().monitor = TRY(proc::identify(getpid()));
  job.progress().monitor_boot_id = job.host->store().boot_id;
  TRY(job.save());
  return true;
}

void serve_as_monitor(Job& job) {
  if (job.of_this_boot()) move_to_supervisors(job);
  monitor_while_running(job);
  // A job that still reads as running has been released, or cannot be locked: it is not ours to
  // end.
  if (job.progress().stage <= Stage::running) return;
  for (Duration pause = 1s;; pause = std::min(pause * 2, kLongestRetry)) {
    static_cast<void>(cgroup::await_empty(job.tree, uptime() + kLongestRetry));
    if (finish(job, Cause::none).gone) return;
    sleep_until(uptime() + pause);
  }
}

}  // namespace pinfold::job
