// Finish: kill what is left, write the report, remove the cgroups and release the grant. It can be
// repeated, after a crash too, and a run gets one report all the same.
#pragma once

#include <optional>

#include "base/result.h"
#include "job/job.h"
#include "job/lifecycle.h"
#include "report/report.h"
#include "report/spool.h"

namespace pinfold::job {

// Whether the host went down under the job. Whoever finishes it then reports it as lost.
[[nodiscard]] bool is_lost_to_reboot(const Job& job);

// The cause counts only if the job is still running: the first Finish knows best. A pass of
// recovery hands the same `search` to each Finish, and then reads the spool once at most.
Ending finish(Job& job, Lock lock, Cause cause, report::SpoolSearch* search = nullptr);
// The same, taking the lock.
Ending finish(Job& job, Cause cause);
// The outcome of a Finish that did not get the job's lock.
[[nodiscard]] Ending ending_without_lock(const Error& error);

// It can be repeated.
Status remove_private_areas(const Job& job);

// Undoes the start of a job in which nothing has run. It gets no report.
Status abandon(Job& job);

}  // namespace pinfold::job
