// When a job is sampled, and which samples do the costly work.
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

// For work that a job can cause at every sample, as one does that keeps forking. It is allowed
// eight times in a row, and after that at every tenth sample. Quiet samples earn the eight back.
class RateLimit {
 public:
  // Called once at each sample.
  [[nodiscard]] bool allows(bool is_wanted);

 private:
  unsigned owed_samples_ = 0;
};

}  // namespace pinfold::sample
