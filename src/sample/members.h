// A job's processes, as one sample sees them. Several watchers ask about the same process, and it
// is read once for all of them.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "cgroup/tree.h"
#include "proc/process.h"

namespace pinfold::sample {

class Members {
 public:
  // Called at each sample, with whether the job has used any CPU time since the last. Returns
  // whether the list has changed. The more processes there are, the more samples keep the old list.
  Result<bool> update(const cgroup::Tree& job, bool has_run);

  // In ascending order.
  [[nodiscard]] const std::vector<pid_t>& pids() const { return pids_; }
  [[nodiscard]] bool contains(pid_t pid) const;
  // For taking processes in turns: the one after `last`, or else the first. There must be one.
  [[nodiscard]] pid_t next_after(pid_t last) const;

  // Both are unset for a process that has gone. The CPU time is always the older of the two, so a
  // process whose CPU time stays the same has not changed since its status was read.
  [[nodiscard]] std::optional<Duration> cpu_time(pid_t pid);
  [[nodiscard]] const std::optional<proc::ProcessStatus>& status(pid_t pid);
  // Those whose status this sample has read already, so that it costs nothing more.
  [[nodiscard]] std::vector<pid_t> read_so_far() const;

 private:
  std::vector<pid_t> pids_;
  bool is_stale_ = false;
  size_t samples_to_skip_ = 0;
  std::map<pid_t, std::optional<Duration>> cpu_times_;
  std::map<pid_t, std::optional<proc::ProcessStatus>> statuses_;
};

}  // namespace pinfold::sample
