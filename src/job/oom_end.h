// oom_kills = "job": one OOM kill ends all of a job's processes on this host.
//
// The kernel's memory.oom.group will not do. cgroup v1 lacks it, it would kill a scheduler's
// supervisors too, and it reaches only one task where that task's leaf repeats the limit.
#pragma once

#include "job/job.h"

namespace pinfold::job {

// Whether the job asks for that, has had such a kill, and has not been ended for it yet.
[[nodiscard]] bool must_end_for_oom(const Job& job);
// Does nothing unless that is so.
Status end_for_oom(Job& job, const Lock& lock);

}  // namespace pinfold::job
