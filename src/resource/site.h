// The site's rules for placement.
#pragma once

#include <map>
#include <string>

#include "base/id_set.h"
#include "base/units.h"
#include "resource/request.h"

namespace pinfold {

struct Site {
  CpuSet reserved_cpus;
  Bytes reserved_memory;                // of the whole host, taken from each node in proportion
  BytesByNode reserved_memory_by_node;  // the other way to write it
  NodeSet closed_nodes;                 // outside the cgroup root's cpuset, so out of our reach
  std::map<std::string, CpuSet> pools;  // CPUs set apart for the jobs that name the pool
  Policy policy = Policy::best_effort;
  Strategy strategy = Strategy::pack;
  bool use_isolated_cpus = false;  // treat the CPUs of isolcpus= as any others
};

}  // namespace pinfold
