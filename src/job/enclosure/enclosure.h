// What holds a job's processes. Either the cgroups are ours, and Pinfold makes them, sets the
// limits and moves processes in. Or they are the scheduler's, and Pinfold books the job, measures
// it and names its rogues. Whatever differs between the two is here, and enclosure_of() alone
// chooses.
#pragma once

#include <string>
#include <vector>

#include "job/job.h"
#include "job/task.h"
#include "resource/device.h"

namespace pinfold::job {

// The job's cgroup is `name` beneath `parent`.
struct CgroupPlace {
  const cgroup::Root& parent;
  std::string name;
};

// It has no state. A caller of the functions that take a Job& holds the job's lock.
class Enclosure {
 public:
  // Whether Pinfold has made the job's cgroups, and may freeze it.
  [[nodiscard]] virtual bool is_ours() const = 0;
  [[nodiscard]] virtual CgroupPlace place_of(const ledger::Record& record) const = 0;

  // Start's share: sets Job::tree, and notes the limits that are not in force. `devices` are the
  // host's. Returns the variables that tell a task its devices.
  virtual Result<Variables> build(Job& job, const std::vector<Device>& devices,
                                  bool best_effort) const = 0;
  // Undoes that, for a job in which nothing has run.
  virtual Status undo(Job& job, Duration deadline) const = 0;

  // Makes a task's leaf ready. After a failure, TaskLeaf::leaf is what must be removed. Unsaved.
  virtual Status admit(Job& job, const Entry& entry, TaskLeaf& task) const = 0;
  // Then this puts the task's processes there.
  virtual Status place(Job& job, const Entry& entry, TaskLeaf& task) const = 0;
  // Opens the leaf of a task that another process has entered.
  virtual Status open_leaf(const Job& job, TaskLeaf& task) const = 0;
  // Deals with what a task has left, saves the job, and returns the task's rogues. `is_repeat` says
  // that the task has left before.
  virtual Result<report::Rogues> release(Job& job, const TaskLeaf& task, Leftovers leftovers,
                                         bool is_repeat) const = 0;

  virtual Status send_signal(Job& job, int signal) const = 0;
  // One signal for each process but the scheduler's supervisors, which go on to end the job.
  virtual Status signal_tasks(Job& job, int signal) const = 0;
  // Before Finish kills whatever is inside.
  virtual void await_supervisors(const Job& job) const = 0;

  // From the kernel's count for the job's cgroup, and what release() has saved of the leaves.
  [[nodiscard]] virtual uint64_t total_oom_kills(uint64_t counted, uint64_t saved) const = 0;

 protected:
  ~Enclosure() = default;
};

[[nodiscard]] const Enclosure& own_cgroups();
[[nodiscard]] const Enclosure& scheduler_cgroups();

[[nodiscard]] inline const Enclosure& enclosure_of(const ledger::Record& record) {
  return record.observed ? scheduler_cgroups() : own_cgroups();
}

// Whether Pinfold sets the job's limits.
[[nodiscard]] inline bool is_enforced(const ledger::Record& record) {
  return enclosure_of(record).is_ours() && !record.grant.is_watched();
}

[[nodiscard]] std::vector<pid_t> live_supervisors(const Job& job);
// Unsaved.
Status add_supervisor(Job& job, pid_t pid);

// For what only the one who owns the cgroups may do.
Status check_is_ours(const Job& job);

}  // namespace pinfold::job
