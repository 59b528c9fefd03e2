// A job's memory at one moment, split into what it uses and what has only passed through.
#pragma once

#include <cstdint>
#include <optional>

#include "base/json_fwd.h"
#include "base/units.h"
#include "cgroup/files.h"

namespace pinfold::cgroup {

struct MemoryReading {
  Bytes anonymous;  // with what is in swap
  Bytes swap;
  Bytes kept;      // shared, locked and kernel memory, and file pages that are mapped or used twice
  Bytes streamed;  // the other file pages, and the kernel's records of them
  Bytes mapped;    // at least so much of `kept` is of mapped files
  // The most by which its processes' mappings can still grow. The cgroup does not tell.
  std::optional<Bytes> unfilled;

  // These count from the job's start.
  std::optional<Bytes> peak;  // the kernel's own, of all but swap
  bool was_reclaimed = false;
  std::optional<Bytes> refaulted;
  uint64_t faults = 0;
  uint64_t major_faults = 0;
  uint64_t huge_faults = 0;  // the whole host's, where the kernel has no count for a cgroup

  friend bool operator==(const MemoryReading&, const MemoryReading&) = default;
};

// Unset without the memory controller. On v1, the job's number of threads tells how much of its
// kernel memory cannot be reclaimed.
[[nodiscard]] std::optional<MemoryReading> read_memory_in_use(const Files& job, uint64_t threads);

// False with the multi-generational LRU, where a page that is read again stays inactive.
[[nodiscard]] bool kernel_marks_reused_pages();

// Of the host's disks and network file systems.
[[nodiscard]] Bytes largest_read_ahead();

// Only what the next reading is compared with.
void to_json(Json& json, const MemoryReading& reading);
void from_json(const Json& json, MemoryReading& reading);

}  // namespace pinfold::cgroup
