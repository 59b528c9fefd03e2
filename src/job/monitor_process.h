// The monitor of a job that no supervisor owns, as a process of its own. It also ends a job that
// its scheduler has given up, and completes a Finish that stuck processes or a full disk held up. A
// job runs on unharmed if it dies, and recovery starts another.
#pragma once

#include "base/result.h"
#include "job/job.h"

namespace pinfold::job {

// Returns once the monitor is at work. It is no child of the caller, who must not hold the lock.
Status spawn_monitor(const Job& job);
[[nodiscard]] bool has_monitor(const Job& job);
// Unless the caller is that monitor.
void stop_monitor(const Job& job);

// The monitor's own side: it registers, which returns false where another has, and then serves
// until the job is gone.
Result<bool> register_monitor(Job& job);
void serve_as_monitor(Job& job);

}  // namespace pinfold::job
