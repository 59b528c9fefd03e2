// The reports that have been seen, as 16 bytes of hash for each, in one array. A set of nodes would
// miss the cache several times for each report, and Boost has a flat set only from 1.81 on.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace pinfold::accounting {

class Fingerprints {
 public:
  using Print = std::pair<size_t, size_t>;

  // False if it was there already.
  bool insert(const Print& print) {
    if (print == kFree) return !std::exchange(has_free_value_, true);
    if (count_ >= slots_.size() / 4 * 3) grow();
    Print& slot = slot_for(print);
    if (slot == print) return false;
    slot = print;
    ++count_;
    return true;
  }

 private:
  static constexpr Print kFree{};

  // Where it is, or where it belongs. The multiplication spreads halves that differ little.
  Print& slot_for(const Print& print) {
    const size_t mask = slots_.size() - 1;
    size_t index = ((print.first ^ print.second) * 0x9e3779b97f4a7c15ULL >> 32) & mask;
    while (slots_[index] != kFree && slots_[index] != print) index = (index + 1) & mask;
    return slots_[index];
  }

  void grow() {
    const std::vector<Print> old =
        std::exchange(slots_, std::vector<Print>(std::max<size_t>(64, 2 * slots_.size())));
    for (const Print& print : old) {
      if (print != kFree) slot_for(print) = print;
    }
  }

  std::vector<Print> slots_;  // a power of two
  size_t count_ = 0;
  bool has_free_value_ = false;
};

}  // namespace pinfold::accounting
