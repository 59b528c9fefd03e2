#include "job/monitor.h"

#include <algorithm>
#include <csignal>

#include "cgroup/kill.h"
#include "job/events.h"
#include "job/oom_end.h"

namespace pinfold::job {

Monitor::Monitor(Job& job, std::function<bool()> is_winding_down)
    : job_(job), sampler_(job), idle_gpus_(job), is_winding_down_(std::move(is_winding_down)) {
  const ledger::Record& record = job.record();
  if (record.time_limit && record.started_uptime && !record.grant.is_watched())
    deadline_ = *record.started_uptime + *record.time_limit;
}

Duration Monitor::due() const {
  return std::min(sampler_.due(), deadline_.value_or(Duration::max()));
}

void Monitor::poll() {
  const Duration now = uptime();
  if (now >= sampler_.due()) {
    sampler_.sample();
    const auto goes_on = [this] { return !(is_winding_down_ && is_winding_down_()); };
    if (idle_gpus_.is_due() && goes_on()) idle_gpus_.poll();
    if (must_end_for_oom(job_) && goes_on()) {
      const auto lock = job_.lock_running();
      job_.log_failure(lock ? end_for_oom(job_, *lock) : lock.error(),
                       "cannot end it after an OOM kill");
    }
  }
  if (deadline_ && now >= *deadline_) enforce_time_limit();
}

void Monitor::enforce_time_limit() {
  const Config& config = job_.host->config();
  const auto lock = job_.lock_running();
  if (lock.failed_as(ErrorKind::gone)) {
    deadline_.reset();
    return;
  }
  // The limit holds even where the state directory fails us.
  if (!std::exchange(job_.progress().timed_out, true)) {
    note_first_cause(job_, Outcome::timeout);
    job_.log_failure(lock ? job_.save() : lock.error(),
                     "cannot note that it reached its time limit");
  }
  if (!std::exchange(has_warned_, true)) {
    job_.log_failure(cgroup::signal_all(job_.tree, SIGTERM), "cannot send it SIGTERM");
  } else if (const auto killed = cgroup::kill_all(job_.tree, config.kill_timeout); !killed) {
    job_.log_failure(killed, "cannot kill it at its time limit");
  } else {
    has_killed_ = true;
    deadline_.reset();
    return;
  }
  deadline_ = uptime() + config.term_grace;
}

}  // namespace pinfold::job
