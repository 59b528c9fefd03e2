// oom_kills = "job": one OOM kill ends all of a job's processes on this host.
//
// The kernel's memory.oom.group will not do. cgroup v1 lacks it, it would kill a scheduler's
// supervisors too, and it reaches only one task where that task's leaf repeats the limit.
#pragma once

#include "job/job.h"

namespace pinfold::job {

// Whether the job asks for that, and has not been ended for it yet.
[[nodiscard]] bool may_end_for_oom(const Job& job);
// Does nothing unless that is so, and the job has had such a kill.
Status end_for_oom(Job& job, const Lock& lock);
// The same for a caller without the lock. It waits neither for that nor for a disk.
Status end_for_oom(Job& job);

}  // namespace pinfold::job
