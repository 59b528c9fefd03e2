// Which scheduler a job came from, and what that scheduler calls it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace pinfold {

// `pinfold run` numbered the job itself, by its pid.
inline constexpr const char* kLocalScheduler = "local";
// A launcher gave the id through `start`, `run --job` or the C interface.
inline constexpr const char* kOtherScheduler = "other";

// A host that the scheduler has given to a job.
struct AllocatedHost {
  std::string name;
  std::optional<unsigned> cpus;

  friend bool operator==(const AllocatedHost&, const AllocatedHost&) = default;
};

// An optional member can be known on some hosts of a job and unknown on others.
struct Origin {
  std::string scheduler;
  std::optional<std::string> cluster;
  std::string id;                   // as the scheduler shows it: "12", "12.3", "12_3", "12+1"
  std::optional<unsigned> attempt;  // from 1
  std::optional<unsigned> host_count;
  std::optional<std::string> node;  // this host, as the scheduler names it
  // Whether this host's exit is the job's, as it is where the job's script ran.
  std::optional<bool> leads;
  // All hosts of a job that has several. Only one or two of its reports carry the list.
  std::vector<AllocatedHost> hosts;

  friend bool operator==(const Origin&, const Origin&) = default;
};

// For a component of a heterogeneous job, whose id is like "12+1", the number of the whole job.
[[nodiscard]] std::optional<uint64_t> whole_job_of(std::string_view id);

void to_json(Json& json, const Origin& origin);
void from_json(const Json& json, Origin& origin);

}  // namespace pinfold
