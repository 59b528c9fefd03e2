// Join and Leave: one shepherd's stay in a job.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/result.h"
#include "cgroup/kill.h"
#include "cgroup/tree.h"
#include "cgroup/watch.h"
#include "job/job.h"
#include "resource/exit.h"

namespace pinfold::job {

struct TaskLeaf {
  std::string name;  // the shepherd's pid
  cgroup::Tree leaf;
  std::optional<CpuSet> affinity;  // where no cpuset binds the task, the CPUs to ask for
  cgroup::OomWatch oom_watch;
};

// What join() fails with while the job is frozen.
[[nodiscard]] Error refusal_while_suspended(const JobId& id);

// Makes the leaf of the shepherd `pid`, bound to `cpus` if they are given. The caller keeps `lock`,
// from Job::lock_running(), until a process is inside, so that no Finish can pass it by.
Result<TaskLeaf> join(Job& job, const Lock& lock, pid_t pid, const std::optional<CpuSet>& cpus,
                      const std::string& command);

// Join for an observed job, whose owner's supervisor `pid` has put the task in its place already.
Status note_join(Job& job, const Lock& lock, pid_t pid, const std::string& command);

struct TaskEnd {
  std::optional<Exit> exit;  // unset for a task that never ran
  Duration user_time{};      // of all that the shepherd reaped
  Duration system_time{};
};

// Notes how the task ended, and moves what it left to the quarantine. Succeeds if the job is gone.
Status leave(Job& job, const TaskLeaf& seat, const TaskEnd& end);

// Leave, for a task whose leftovers must not outlast it. They are rogues, and are returned. In an
// observed job the leaf is its owner's, who is about to kill them, so they are only named.
Result<cgroup::ProcessList> dismiss(Job& job, const TaskLeaf& seat, const TaskEnd& end);

// Only the first half of leave(), and unsaved: for a shepherd whose end is the job's end, and who
// goes on to finish() under the same lock.
void note_end(Job& job, const Lock& lock, const TaskLeaf& seat, const TaskEnd& end);

}  // namespace pinfold::job
