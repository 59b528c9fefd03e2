// Which scheduler a job came from, and what that scheduler calls it.
#pragma once

#include <optional>
#include <string>

#include "base/json_fwd.h"

namespace pinfold {

// `pinfold run` numbered the job itself, by its pid.
inline constexpr const char* kLocalScheduler = "local";
// A launcher gave the id through `start`, `run --job` or the C interface.
inline constexpr const char* kOtherScheduler = "other";

// An optional member can be known on some hosts of a job and unknown on others.
struct Origin {
  std::string scheduler;
  std::optional<std::string> cluster;
  std::string id;                   // as the scheduler shows it: "12", "12.3", "12_3", "12+1"
  std::optional<unsigned> attempt;  // from 1
  std::optional<unsigned> host_count;

  friend bool operator==(const Origin&, const Origin&) = default;
};

void to_json(Json& json, const Origin& origin);
void from_json(const Json& json, Origin& origin);

}  // namespace pinfold
