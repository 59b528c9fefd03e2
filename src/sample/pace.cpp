#include "sample/pace.h"

#include <algorithm>

namespace pinfold::sample {
namespace {

constexpr Duration kFirstPause = std::chrono::milliseconds(50);
constexpr unsigned kIdleTicksBeforeSlowing = 8;
constexpr int kTicksPerIdleSample = 4;
constexpr unsigned kSamplesPerTurn = 10;
constexpr unsigned kTurnsInARow = 8;

}  // namespace

Pace::Pace(Duration interval) : interval_(interval), pause_(std::min(kFirstPause, interval)) {}

Duration Pace::next(Duration now, bool was_idle) {
  if (pause_ < interval_) {
    const Duration due = now + pause_;
    pause_ *= 2;
    return due;
  }
  idle_ticks_ = was_idle ? std::min(idle_ticks_ + 1, kIdleTicksBeforeSlowing) : 0;
  const Duration period =
      interval_ * (idle_ticks_ == kIdleTicksBeforeSlowing ? kTicksPerIdleSample : 1);
  return now - now % period + period;
}

bool RateLimit::allows(bool is_wanted) {
  if (owed_samples_ > 0) --owed_samples_;
  if (!is_wanted || owed_samples_ > (kTurnsInARow - 1) * (kSamplesPerTurn - 1)) return false;
  owed_samples_ += kSamplesPerTurn;
  return true;
}

}  // namespace pinfold::sample
