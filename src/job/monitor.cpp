#include "job/monitor.h"

#include <algorithm>
#include <utility>

#include "job/oom_end.h"
#include "job/time_limit.h"

namespace pinfold::job {
namespace {

// Just after a sample, which would otherwise find the job's lock taken each time.
Duration next_policy_look(sample::Pace& pace) {
  return pace.next(uptime(), false) + std::chrono::milliseconds(20);
}

}  // namespace

Monitor::Monitor(Job& job, std::function<bool()> is_winding_down)
    : job_(job),
      sampler_(job),
      idle_gpus_(job),
      is_winding_down_(std::move(is_winding_down)),
      policy_pace_(job.host->config().sample_interval),
      policies_due_(may_end_for_oom(job) || idle_gpus_.applies() ? next_policy_look(policy_pace_)
                                                                 : Duration::max()),
      deadline_(time_limit_at(job)) {}

Duration Monitor::due() const {
  return std::min({sampler_.due(), policies_due_, deadline_.value_or(Duration::max())});
}

void Monitor::poll() {
  const Duration now = uptime();
  sampler_.poll();
  if (now >= policies_due_) apply_policies();
  if (deadline_ && now >= *deadline_) enforce_time_limit();
  if (job_.parked) sampler_.unpark_soon();
}

void Monitor::apply_policies() {
  policies_due_ = next_policy_look(policy_pace_);
  if (job_.refresh_running().failed_as(ErrorKind::gone)) return;
  if (is_winding_down_ && is_winding_down_()) return;
  if (idle_gpus_.is_due()) idle_gpus_.poll();
  job_.log_failure(end_for_oom(job_), "cannot end it after an OOM kill");
}

void Monitor::enforce_time_limit() {
  const bool kills = std::exchange(has_warned_, true);
  const Status done = kills ? kill_at_time_limit(job_) : warn_at_time_limit(job_);
  job_.log_failure(done, kills ? "cannot kill it at its time limit" : "cannot send it SIGTERM");
  has_killed_ = kills && done;
  deadline_ = uptime() + job_.host->config().term_grace;
  if (has_killed_ || done.failed_as(ErrorKind::gone)) deadline_.reset();
}

}  // namespace pinfold::job
