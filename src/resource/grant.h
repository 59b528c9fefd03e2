// What a job was given. The ledger stores it, the cgroups enforce it, and the report repeats it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/id_set.h"
#include "base/json_fwd.h"
#include "base/units.h"
#include "resource/job_settings.h"
#include "resource/request.h"

namespace pinfold {

using HugePages = std::map<Bytes, BytesByNode>;  // page size -> amount on each node

struct Grant {
  JobClass job_class = JobClass::shared;
  std::string pool;
  CpuSet cpus;  // OS CPU numbers; a dedicated job's own
  NodeSet mems;
  bool floats = false;  // `cpus` and `mems` follow the job's pool, and are what it had at the start
  NodeSet whole_nodes;  // closed to other jobs

  std::optional<Bytes> memory;  // the limit
  BytesByNode memory_by_node;   // what is booked; empty where `memory` is only a limit
  HugePages huge_pages;
  std::optional<Bytes> swap;
  std::optional<uint64_t> pids;

  std::vector<std::string> devices;  // ids
  std::optional<Bytes> gpu_memory;   // set where the job has this share of its one device

  Mode mode = Mode::enforce;  // in watch mode, the rest is what the job would have been given
  Bytes memory_margin;        // the part of `memory` that the site has added
  PrivateAreas private_areas;
  OomKills oom_kills = OomKills::process;

  [[nodiscard]] bool is_watched() const { return mode == Mode::watch; }
  friend bool operator==(const Grant&, const Grant&) = default;
};

void to_json(Json& json, const Grant& grant);
void from_json(const Json& json, Grant& grant);

}  // namespace pinfold
