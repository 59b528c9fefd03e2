// The CPUs that a thread has asked for.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "base/id_set.h"

namespace pinfold::proc {

// Linux 6.2 and later hold a thread to the last mask that it, or its parent, asked for. This asks
// for `cpus`, or with none for every CPU, which leaves the choice to the cpuset.
class AffinityMask {
 public:
  explicit AffinityMask(const std::optional<CpuSet>& cpus = std::nullopt);

  // `thread` 0 is the caller. Async-signal-safe; sets errno.
  [[nodiscard]] bool apply(pid_t thread) const;

 private:
  std::vector<uint64_t> words_;
};

// Unknown for a thread that has gone.
[[nodiscard]] std::optional<CpuSet> affinity_of(pid_t thread);

}  // namespace pinfold::proc
