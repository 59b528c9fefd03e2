// What a job asks for, in nobody's dialect.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/id_set.h"
#include "base/result.h"
#include "base/units.h"

namespace pinfold {

enum class JobClass { dedicated, shared, reclaimed };
enum class Policy { none, best_effort, restricted, single_numa_node };
enum class Strategy { pack, spread };

Result<JobClass> parse_job_class(std::string_view text);
Result<Policy> parse_policy(std::string_view text);
Result<Strategy> parse_strategy(std::string_view text);
[[nodiscard]] std::string to_string(JobClass value);
[[nodiscard]] std::string to_string(Policy value);
[[nodiscard]] std::string to_string(Strategy value);

using BytesByNode = std::map<NodeId, Bytes>;
using Labels = std::map<std::string, std::string>;

[[nodiscard]] Bytes total_of(const BytesByNode& by_node);

struct Request {
  std::optional<JobClass> job_class;  // dedicated if CPUs are asked for in any way, else shared
  std::string pool;                   // one of the site's named pools; empty for the default
  std::optional<Policy> policy;       // the site's, if unset
  std::optional<Strategy> strategy;

  // Amounts, for Pinfold to place.
  unsigned cores = 0;        // whole cores, with all their threads
  unsigned threads = 0;      // hardware threads, which may split a core
  unsigned whole_nodes = 0;  // NUMA nodes that no other job may use
  std::optional<Bytes> memory;
  std::map<Bytes, Bytes> huge_pages;        // page size -> amount
  std::map<std::string, unsigned> devices;  // kind -> count of whole devices
  std::optional<Bytes> gpu_memory;          // a share of one card

  // A master's decision. It is checked against the machine, and never refused for overlapping.
  std::optional<CpuSet> cpus;  // OS CPU numbers
  std::optional<NodeSet> mems;
  BytesByNode memory_by_node;
  std::vector<std::string> device_ids;
  bool memory_is_decided = false;  // `memory` is one too, as it always is with `cpus` or `mems`

  // Limits that take nothing from other jobs.
  std::optional<Bytes> swap;  // on top of `memory`; none if that is set and this is not
  std::optional<uint64_t> pids;

  bool best_effort = false;  // run even where a limit cannot be enforced
  Labels labels;
};

}  // namespace pinfold
