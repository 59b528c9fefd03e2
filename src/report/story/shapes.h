// Shapes in a curve: a spike, steady growth, and stretches above or below a level.
#pragma once

#include <optional>
#include <vector>

#include "report/story/chart.h"

namespace pinfold::story {

struct Span {
  double from = 0;
  double to = 0;

  [[nodiscard]] double length() const { return to - from; }
};

// The times in which the value was known to be at least `level`, or to be below it.
[[nodiscard]] std::vector<Span> times_at_least(const Steps& steps, double level);
[[nodiscard]] std::vector<Span> times_below(const Steps& steps, double level);
// What is left of `spans` without `holes`. Both are in the order of time.
[[nodiscard]] std::vector<Span> without(const std::vector<Span>& spans,
                                        const std::vector<Span>& holes);

// The highest value, where the curve rises to it suddenly and is seldom near it.
struct Spike {
  Step peak;
  Span span;         // in which it was over half of its height
  double usual = 0;  // the median of the curve
};
[[nodiscard]] std::optional<Spike> find_spike(const Steps& steps, double least_height);

// A straight rise that goes on at the end of the curve. The result is its slope, for a second.
[[nodiscard]] std::optional<double> find_growth(const Steps& steps, double least_rise);

}  // namespace pinfold::story
