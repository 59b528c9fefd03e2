// Recovery of one job, and what it asks about the job's owner. The sweep of all is in
// "job/sweep.h".
#pragma once

#include <vector>

#include "base/result.h"
#include "job/finish.h"
#include "job/host.h"
#include "job/job.h"
#include "resource/job_id.h"

namespace pinfold::job {

// Whether the job's scheduler has removed the path that stands for it.
[[nodiscard]] bool is_given_up(const Job& job);
// Whether the job's owner is gone. An empty cgroup proves nothing, and neither does an answer that
// could not be had.
[[nodiscard]] bool is_orphaned(const Job& job);
// Whether the job runs, and should have a monitor process that it has not.
[[nodiscard]] bool lacks_monitor(const Job& job);
// Whether finishing the job may take the whole kill_timeout.
[[nodiscard]] bool may_be_slow_to_end(const Job& job);

// Finishes a job whose owner is gone.
Ending finish_orphan(Job& job, Lock lock, report::SpoolSearch* search = nullptr);
// Returns the cause for that Finish. It notes a job that was taken away as killed, unsaved.
Cause note_orphaned(Job& job);

// Finishes those of the jobs that are dead, and looks after the others. A job that another process
// has locked, or that may be slow to end, comes after all the rest.
void recover_jobs(const Host& host, const std::vector<JobId>& ids, Recovery& recovery);
void log_recovery(const Recovery& recovery);

}  // namespace pinfold::job
