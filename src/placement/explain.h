// A grant in words and figures, for people and for comparing hosts. A launch needs none of this.
#pragma once

#include <string>

#include "placement/free_resources.h"
#include "resource/grant.h"

namespace pinfold::placement {

struct Footprint {
  NodeSet nodes;          // where the job has CPUs, memory, huge pages or devices of its own
  unsigned farthest = 0;  // the longest distance between two of them
  bool uses_slow_memory = false;
};

[[nodiscard]] Footprint footprint(const topology::Topology& topology, const Grant& grant);

// "CPUs 0-3, memory 1 GiB on node 0, devices GPU-5bfd".
[[nodiscard]] std::string describe(const Grant& grant);

// Why place() chose `grant`, in a few sentences. `before` is the machine without it.
[[nodiscard]] std::vector<std::string> explain(const FreeResources& before, const Request& request,
                                               const Grant& grant);

}  // namespace pinfold::placement
