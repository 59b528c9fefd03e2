// What the site's policy for idle GPUs has done to a job.
#pragma once

#include <optional>

#include "base/units.h"

namespace pinfold {

// The times are since the run's start.
struct IdleGpus {
  Duration since{};  // when the GPUs were last in use
  std::optional<Duration> warned_at;
  std::optional<Duration> ended_at;

  friend bool operator==(const IdleGpus&, const IdleGpus&) = default;
};

}  // namespace pinfold
