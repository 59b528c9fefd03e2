// What the kernel has counted for a job. A figure that cannot be read stays unknown.
#pragma once

#include "base/units.h"
#include "cgroup/files.h"
#include "cgroup/tree.h"
#include "resource/usage.h"

namespace pinfold::cgroup {

// The totals so far, and the peaks that the kernel keeps.
[[nodiscard]] Usage read_counters(const Files& job);
// Only the CPU time, the I/O and the stalls.
[[nodiscard]] Usage read_activity(const Files& job);
// Only the user and system time.
[[nodiscard]] Usage read_cpu_time(const Files& job);
// Memory, swap and threads as they are now.
[[nodiscard]] Gauges read_gauges(const Files& job);
// The two parts of that.
[[nodiscard]] Gauges read_memory_gauges(const Files& job);
[[nodiscard]] std::optional<uint64_t> read_threads(const Files& job);
// Shared memory, which includes the files of a tmpfs, and which can outlive its processes.
[[nodiscard]] std::optional<Bytes> read_shared_memory(const Files& job);
// The same by NUMA node. v1 does not tell, so there it is the most that each node can have of it.
[[nodiscard]] std::optional<BytesByNode> read_shared_memory_by_node(const Files& job);

// Follows a job's OOM kills, without those of leaves that are gone and were not summed. Where that
// takes a walk through its cgroups, the walk waits until the host has had a kill.
class OomKillCounter {
 public:
  [[nodiscard]] std::optional<uint64_t> read(const Files& job);

 private:
  std::optional<uint64_t> host_kills_;
  bool has_none_ = false;  // of `host_kills_`
};

// OOM kills in `leaf` that its job's counters will lose when it is removed. v1 does not sum them,
// and v2 does not on every host.
[[nodiscard]] uint64_t unsummed_oom_kills(const Tree& leaf);
// Whether the limit that a v2 leaf repeats has run out, which its removal would hide. On v1 an
// OomWatch tells.
[[nodiscard]] bool leaf_limit_ran_out(const Tree& leaf);

}  // namespace pinfold::cgroup
