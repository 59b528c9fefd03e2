// How Grid Engine writes a task's name, a job's hosts, an amount, a GPU and a set of cores.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/id_set.h"
#include "base/result.h"
#include "resource/job_id.h"
#include "resource/origin.h"
#include "topology/topology.h"

namespace pinfold::gridengine {

struct TaskName {
  JobId id;
  std::string job_directory;
  std::string pe_task;  // "1.node1" for a task of `qrsh -inherit`; empty for the master task
};

// From a shepherd's directory: <spool>/active_jobs/<job>.<task>[/<n>.<host>].
Result<TaskName> name_task(const std::string& directory);

// From `pe_hostfile`, which has a line for each queue of each host: "node1 2 all.q@node1
// UNDEFINED". A slot counts as a CPU.
[[nodiscard]] std::vector<AllocatedHost> parse_hostfile(std::string_view text);

// Whether it is one of the limits on memory that execd writes to `config`.
[[nodiscard]] bool is_queue_limit(std::string_view name);

// "200M" times `factor`, rounded up. k, m, g and t are powers of 1000, and K, M, G and T of 1024.
// A leading 0 is octal. Unset for INFINITY. Every failure is the job's.
Result<std::optional<uint64_t>> parse_amount(std::string_view text, uint64_t factor = 1);

// Whether a limit is written as Open Cluster Scheduler's execd writes a sum: "1.500G".
[[nodiscard]] bool looks_like_a_sum(std::string_view text);

// The card that an id of a resource map stands for: its UUID, or a name that ends in its index,
// such as "gpu0". Null if the machine has none.
[[nodiscard]] const Device* find_gpu(std::string_view id, const topology::Topology& machine);

// These give OS CPU numbers, and none for a task that is not bound. Every failure is the job's.
// `binding`, which ends in a picture of the host with the granted cores in lower case.
Result<CpuSet> parse_binding(std::string_view text, const topology::Topology& topology);
// Open Cluster Scheduler 9.1's `binding_cpuset`, an hwloc bitmap such as "0x00000001,0xf0000000".
Result<CpuSet> parse_bitmap(std::string_view text);

}  // namespace pinfold::gridengine
