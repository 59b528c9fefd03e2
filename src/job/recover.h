// Recovery of some jobs. The sweep of all is in "job/sweep.h".
#pragma once

#include <vector>

#include "base/result.h"
#include "job/finish.h"
#include "job/host.h"
#include "job/job.h"
#include "resource/job_id.h"

namespace pinfold::job {

// Whether the job runs, and should have a monitor process that it has not.
[[nodiscard]] bool lacks_monitor(const Job& job);
// Whether finishing the job may take the whole kill_timeout.
[[nodiscard]] bool may_be_slow_to_end(const Job& job);

// Finishes those of the jobs that are dead, and looks after the others. A job that another process
// has locked, or that may be slow to end, comes after all the rest.
void recover_jobs(const Host& host, const std::vector<JobId>& ids, Recovery& recovery);
void log_recovery(const Recovery& recovery);

}  // namespace pinfold::job
