#include "job/time_limit.h"

#include <csignal>
#include <utility>

#include "cgroup/kill.h"
#include "cgroup/members.h"
#include "job/events.h"

namespace pinfold::job {
namespace {

// For a monitor that is only slow.
constexpr Duration kOverdueAfter = std::chrono::seconds(2);

// Returns the lock if it was free.
Result<std::optional<Lock>> note_time_limit(Job& job) {
  auto lock = job.lock_running_if_free();
  if (lock.failed_as(ErrorKind::gone)) return lock;
  // The limit holds even where the state directory fails us.
  if (!std::exchange(job.progress().timed_out, true)) {
    note_first_cause(job, Outcome::timeout);
    job.log_failure(job.save_at_once(lock && lock->has_value()),
                    "cannot note that it reached its time limit");
  }
  return std::move(lock).value_or(std::nullopt);
}

}  // namespace

std::optional<Duration> time_limit_at(const Job& job) {
  const ledger::Record& record = job.record();
  if (!record.time_limit || !record.started_uptime || record.grant.is_watched()) return {};
  return *record.started_uptime + *record.time_limit;
}

Status warn_at_time_limit(Job& job) {
  const std::optional<Lock> lock = TRY(note_time_limit(job));
  return cgroup::signal_all(job.tree, SIGTERM);
}

Status kill_at_time_limit(Job& job) {
  const std::optional<Lock> lock = TRY(note_time_limit(job));
  TRY(cgroup::kill_all(job.tree, job.host->config().kill_timeout));
  return {};
}

bool is_overdue(const Job& job) {
  const std::optional<Duration> limit = time_limit_at(job);
  return limit && job.of_this_boot() && job.progress().stage == Stage::running &&
         uptime() >= *limit + job.host->config().term_grace + kOverdueAfter &&
         !cgroup::processes(job.tree).value_or({}).empty();
}

}  // namespace pinfold::job
