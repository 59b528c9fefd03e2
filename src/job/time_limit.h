// A job's time limit: at the limit the job gets SIGTERM, and after term_grace SIGKILL. None of this
// waits for a disk or for the job's lock, which the caller must not hold.
#pragma once

#include <optional>

#include "base/result.h"
#include "base/units.h"
#include "job/job.h"

namespace pinfold::job {

// The uptime at which the job reaches its limit. Unset if it has none that Pinfold enforces.
[[nodiscard]] std::optional<Duration> time_limit_at(const Job& job);

// Both note the cause first. The error is `gone` for a job that is no longer running.
Status warn_at_time_limit(Job& job);
Status kill_at_time_limit(Job& job);

// Whether the job has processes that its monitor should have killed by now, and has not. That
// monitor is dead, or stopped.
[[nodiscard]] bool is_overdue(const Job& job);

}  // namespace pinfold::job
