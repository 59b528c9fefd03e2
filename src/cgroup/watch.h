// Noticing, at almost no cost, that something has happened to a running job.
#pragma once

#include <optional>
#include <string>

#include "base/fd.h"
#include "cgroup/files.h"
#include "cgroup/tree.h"

namespace pinfold::cgroup {

// Tells with one read whether a figure has moved since the last call. The answer is yes at the
// first call, and always on a host that lacks the figure.
class ChangeProbe {
 public:
  // The job's CPU time, which must move for any gauge to rise.
  [[nodiscard]] bool has_run(const Files& job);
  // The CPUs in force, which hotplug changes.
  [[nodiscard]] bool has_other_cpus(const Files& job);

 private:
  std::string cpu_time_;
  std::string cpus_;
};

// Tells whether a job's own limit has run out, as opposed to an ancestor's or the host's memory.
// v2 counts that; v1 only signals it, to those who were listening.
class OomWatch {
 public:
  OomWatch() = default;
  OomWatch(const Tree& job, const Tree& leaf);
  // Unknown where there was no need, or no way, to listen.
  [[nodiscard]] std::optional<bool> own_limit_ran_out() const;

 private:
  Fd job_events_;
  Fd ancestor_events_;
};

}  // namespace pinfold::cgroup
