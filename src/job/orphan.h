// A job whose owner is gone.
#pragma once

#include "job/finish.h"
#include "job/job.h"

namespace pinfold::job {

// Whether the job's scheduler has removed the path that stands for it.
[[nodiscard]] bool is_given_up(const Job& job);
// Whether the job's owner is gone. An empty cgroup proves nothing, and neither does an answer that
// could not be had.
[[nodiscard]] bool is_orphaned(const Job& job);

// Finishes a job whose owner is gone.
Ending finish_orphan(Job& job, Lock lock, report::SpoolSearch* search = nullptr);
// Returns the cause for that Finish. It notes a job that was taken away as killed, unsaved.
Cause note_orphaned(Job& job);

}  // namespace pinfold::job
