#include "sample/pace.h"

#include <algorithm>

namespace pinfold::sample {
namespace {

constexpr Duration kFirstPause = std::chrono::milliseconds(50);
constexpr unsigned kBeatsUntilDormant = 8;
constexpr int kBeatsWhileDormant = 4;

}  // namespace

Pace::Pace(Duration interval) : interval_(interval), pause_(std::min(kFirstPause, interval)) {}

Duration Pace::next(Duration now, bool was_idle) {
  if (pause_ < interval_) {
    const Duration due = now + pause_;
    pause_ *= 2;
    return due;
  }
  idle_beats_ = was_idle ? std::min(idle_beats_ + 1, kBeatsUntilDormant) : 0;
  const Duration beat = interval_ * (idle_beats_ == kBeatsUntilDormant ? kBeatsWhileDormant : 1);
  return now - now % beat + beat;
}

}  // namespace pinfold::sample
