// Holding a job still on a host that has no freezer. While a CpuConfinement lives, the job is
// confined to one CPU, and the calling thread runs there at real-time priority: the job runs only
// when that thread sleeps, so not even a process that keeps forking and exiting can outrun it.
//
// Each part is tried on its own, since an unprivileged caller may be refused any of them.
#pragma once

#include <sched.h>

#include <optional>
#include <vector>

#include "cgroup/cpuset.h"
#include "cgroup/tree.h"

namespace pinfold::cgroup {

class CpuConfinement {
 public:
  explicit CpuConfinement(const Tree& job);
  CpuConfinement(const CpuConfinement&) = delete;
  CpuConfinement& operator=(const CpuConfinement&) = delete;
  ~CpuConfinement();

 private:
  const Tree& job_;
  std::optional<Binding> job_binding_;  // set where it was changed
  CpuSet own_cpus_;
  int own_policy_;
  sched_param own_priority_{};
};

}  // namespace pinfold::cgroup
