// The first half of Finish: note why the job ends, name its leftover processes, and kill them. None
// of it waits for a disk while the job has a process.
#pragma once

#include <optional>

#include "base/result.h"
#include "cgroup/kill.h"
#include "job/job.h"
#include "report/verdict.h"
#include "resource/exit.h"

namespace pinfold::job {

// Unsaved.
void note_cause(Job& job, report::Cause cause);

// Takes the job to Stage::ending, and empties it.
Result<cgroup::KillResult> begin_ending(Job& job, bool has_lock);
// Kills the job's processes, or in watch mode lets them go.
Result<cgroup::KillResult> clear_out(Job& job, Duration timeout,
                                     const cgroup::OnFound& on_found = {});

// For a Finish that has found the job's lock held, before it goes on to wait for that. `exit` is
// that of a task whose end is the job's end.
void begin_ending_without_lock(Job& job, report::Cause cause, const std::optional<Exit>& exit = {});

// Names and kills what an ended task has left in `leaf`, if the job's lock is not to be had at
// once. If it is, it is left in `lock`: whoever took it next might hang on a disk with it.
Result<cgroup::ProcessList> clear_leaf_unless_lock_is_free(Job& job, const cgroup::Tree& leaf,
                                                           std::optional<Lock>& lock);

}  // namespace pinfold::job
