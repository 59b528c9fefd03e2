// How evenly a run has used its hosts and its GPUs. It needs no timeline.
#pragma once

#include <string>
#include <vector>

#include "report/read/runs.h"

namespace pinfold::story {

// The part of a host's CPUs, or of a GPU, that was busy over the whole run.
struct Load {
  std::string name;
  double busy = 0;
  size_t host = 0;  // its place in the run
};

// Both have the least busy first, and leave out what was not measured.
[[nodiscard]] std::vector<Load> host_loads(const accounting::Run& run);
// Only whole cards that the job was granted: other jobs keep a shared card busy too.
[[nodiscard]] std::vector<Load> gpu_loads(const accounting::Run& run);

// "from 12% busy (node3) to 98% (node1)". `loads` is not empty.
[[nodiscard]] std::string range_of(const std::vector<Load>& loads);

}  // namespace pinfold::story
