// When a job that leaves its GPUs idle is warned, and when it is ended. Nothing here has effects.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/units.h"
#include "device/account.h"

namespace pinfold::job {

// What the device helper has summed up of the GPUs that a job was granted.
struct GpuTotals {
  struct Gpu {
    double work = 0;        // grows whenever the job has used it, or may have
    Duration measured{};    // the time for which its utilization was known
    bool is_known = false;  // at the last sample
  };
  Duration sampled{};               // the uptime
  std::map<std::string, Gpu> gpus;  // by id

  [[nodiscard]] static GpuTotals of(const device::Account& account);
};

// For how long all the GPUs were idle between two looks. That is 0 if there is no new sample, and
// unset if one of them was used, or may have been.
[[nodiscard]] std::optional<Duration> idle_between(const GpuTotals& before, const GpuTotals& after,
                                                   Duration longest_gap);

struct IdleLimits {
  Duration warn{};
  std::optional<Duration> end;  // longer than `warn`
};

enum class IdleAction { none, warn, end };

struct IdleClock {
  Duration idle{};
  std::optional<Duration> idle_at_warning;
  IdleAction action = IdleAction::none;  // what the last step calls for

  // Adds what idle_between() has found. However late the warning comes, the job's user has the
  // whole time between the two limits to act on it.
  [[nodiscard]] IdleClock after(std::optional<Duration> more, const IdleLimits& limits) const;
};

}  // namespace pinfold::job
