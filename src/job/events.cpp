#include "job/events.h"

#include <algorithm>
#include <utility>

#include "job/compose.h"

namespace pinfold::job {

void note_first_cause(Job& job, Outcome cause) {
  if (!job.progress().first_cause.empty()) return;
  job.progress().first_cause = to_string(usage_so_far(job).oom_kills > 0U ? Outcome::oom : cause);
}

bool was_ended_for_idle_gpus(const Job& job) {
  const std::optional<IdleGpus>& idle = job.progress().idle_gpus;
  return idle && idle->ended_at;
}

bool note_suspension(Job& job, bool is_suspended) {
  ledger::Progress& progress = job.progress();
  if (is_suspended == progress.suspended_since.has_value()) return false;
  const Duration now = uptime();
  progress.suspended += now - progress.suspended_since.value_or(now);
  progress.suspended_since = is_suspended ? std::optional(now) : std::nullopt;
  return true;
}

std::optional<Duration> time_suspended(const Job& job) {
  const Description description = job.description();
  if (description.suspension_is_unknown || !job.of_this_boot()) return std::nullopt;
  const Duration now = uptime();
  const Duration own =
      job.progress().suspended + now - job.progress().suspended_since.value_or(now);
  return std::max(own, description.suspended);
}

}  // namespace pinfold::job
