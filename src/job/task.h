// Enter and Leave: one task's stay in a job.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "cgroup/original_cgroups.h"
#include "cgroup/watch.h"
#include "job/job.h"
#include "job/lifecycle.h"

namespace pinfold::job {

using Variables = std::map<std::string, std::string>;

struct CpuTimes {
  Duration user{};
  Duration system{};
};

struct TaskLeaf {
  std::string name;       // in the job's set of tasks: its supervisor's pid
  std::string leaf_name;  // of its cgroup
  cgroup::Tree leaf;
  TaskSetup setup;
  cgroup::OomWatch oom_watch;
  // Where this process is the supervisor: what its children had used before the task began.
  std::optional<CpuTimes> reaped_before;
  // Where this process has moved itself in.
  std::optional<cgroup::OriginalCgroups> original_cgroups;
  bool has_left = false;
};

// These two are Run's functions of the same names. `held` is from lock_running_if_free().
Status enter(Job& job, const Entry& entry, TaskLeaf& task);
Result<report::Rogues> leave(Job& job, TaskLeaf& task, const std::optional<Exit>& exit,
                             Leftovers leftovers, std::optional<Lock> held = std::nullopt);

// The first half of leave(), unsaved. Returns whether the task was still in the job.
bool note_end(Job& job, const Lock& lock, TaskLeaf& task, const std::optional<Exit>& exit);

// Keeps the OOM kills that the job's counters lose when `leaf` is removed. Unsaved.
void save_oom_kills(Job& job, const cgroup::Tree& leaf);

[[nodiscard]] Variables task_environment(const Job& job);

}  // namespace pinfold::job
