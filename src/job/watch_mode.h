// The end of a job in watch mode, where nothing is killed.
#pragma once

#include "cgroup/kill.h"
#include "job/job.h"
#include "report/report.h"

namespace pinfold::job {

// In place of cgroup::kill_all(). It names the processes, and moves those in our own cgroups to the
// root's released/. Any that it cannot move count as stuck.
Result<cgroup::KillResult> release_leftovers(Job& job, const cgroup::OnFound& on_found);

// Whether processes stay in the scheduler's cgroup, which is then the scheduler's to remove.
[[nodiscard]] bool leaves_processes_inside(const Job& job);

// For a report that is otherwise complete.
[[nodiscard]] report::Watch watch_result(const Job& job, const report::Report& report);

}  // namespace pinfold::job
