// What the user asked of the scheduler, for one host. Use is measured against this.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "base/units.h"

namespace pinfold {

// Grid Engine's limit on address space, which also counts memory that is only reserved.
inline constexpr const char* kAddressSpaceOption = "h_vmem";

// One of the scheduler's options that limit memory.
struct MemoryOption {
  std::string name;              // "h_rss", "mem-per-cpu"
  Bytes total;                   // what it comes to on this host
  std::optional<unsigned> cpus;  // set if the option is for each of so many

  friend bool operator==(const MemoryOption&, const MemoryOption&) = default;
};

struct Requested {
  std::optional<unsigned> cpus;  // slots
  std::optional<Bytes> memory;   // without the site's margin
  std::optional<Duration> time_limit;

  // How it was said, so that advice can say it in the same way.
  std::vector<MemoryOption> memory_options;
  std::optional<unsigned> cpus_per_task;
  std::optional<std::string> parallel_environment;
  bool has_smaller_steps = false;  // a step had only some of the job's CPUs on this host
  bool counts_cores = false;       // `cpus` are whole cores, and not hardware threads

  friend bool operator==(const Requested&, const Requested&) = default;
};

void to_json(Json& json, const Requested& requested);
void from_json(const Json& json, Requested& requested);

}  // namespace pinfold
