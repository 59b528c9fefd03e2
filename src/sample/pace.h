// When a job is sampled.
#pragma once

#include "base/units.h"

namespace pinfold::sample {

// Pauses double from 50 ms up to the interval, so that short jobs are seen too. From then on all
// jobs are sampled on one tick, so that they disturb the node once in an interval, and a job that
// has been idle for long on every fourth tick.
class Pace {
 public:
  explicit Pace(Duration interval);

  // The uptime of the sample that follows one at `now`.
  [[nodiscard]] Duration next(Duration now, bool was_idle);

 private:
  Duration interval_;
  Duration pause_;
  unsigned idle_ticks_ = 0;
};

}  // namespace pinfold::sample
