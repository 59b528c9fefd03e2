#include "report/story/shapes.h"

#include <algorithm>
#include <span>

namespace pinfold::story {
namespace {

constexpr size_t kLeastPointsForASpike = 8;
constexpr size_t kLeastPointsOfGrowth = 12;
// A curve that is high for longer than this part of the time has phases, and no spike.
constexpr double kWidestSpike = 0.4;
constexpr double kLeastSpikeRatio = 1.5;
// How much of the variance a straight line must explain.
constexpr double kLeastFit = 0.95;
// Of the whole rise's slope, which its last quarter must still have.
constexpr double kLeastLastSlope = 0.7;
constexpr double kLeastRelativeRise = 0.05;

template <typename Test>
std::vector<Span> times_where(const Steps& steps, Test test) {
  std::vector<Span> spans;
  for (const Step& step : steps) {
    if (!test(step.value)) continue;
    if (spans.empty() || spans.back().to < step.from) spans.push_back({step.from, step.to});
    spans.back().to = step.to;
  }
  return spans;
}

struct Fit {
  double slope = 0;
  double explained = 0;
};

// By least squares. A rising maximum is reached at the end of its step.
Fit fit_line(std::span<const Step> steps) {
  double mean_time = 0;
  double mean_value = 0;
  for (const Step& step : steps) {
    mean_time += step.to / steps.size();
    mean_value += step.value / steps.size();
  }
  double times = 0;
  double values = 0;
  double both = 0;
  for (const Step& step : steps) {
    times += (step.to - mean_time) * (step.to - mean_time);
    values += (step.value - mean_value) * (step.value - mean_value);
    both += (step.to - mean_time) * (step.value - mean_value);
  }
  if (times <= 0 || values <= 0) return {};
  return {both / times, both * both / times / values};
}

}  // namespace

std::vector<Span> times_at_least(const Steps& steps, double level) {
  return times_where(steps, [level](double value) { return value >= level; });
}

std::vector<Span> times_below(const Steps& steps, double level) {
  return times_where(steps, [level](double value) { return value < level; });
}

std::vector<Span> without(const std::vector<Span>& spans, const std::vector<Span>& holes) {
  std::vector<Span> left;
  for (Span span : spans) {
    for (auto hole = std::ranges::upper_bound(holes, span.from, {}, &Span::to);
         hole != holes.end() && hole->from < span.to; ++hole) {
      if (hole->from > span.from) left.push_back({span.from, hole->from});
      span.from = hole->to;
    }
    if (span.length() > 0) left.push_back(span);
  }
  return left;
}

std::optional<Spike> find_spike(const Steps& steps, double least_height) {
  if (steps.size() < kLeastPointsForASpike) return std::nullopt;
  Steps sorted = steps;
  std::ranges::sort(sorted, {}, &Step::value);
  const double usual = sorted[sorted.size() / 2].value;
  const size_t top = std::ranges::max_element(steps, {}, &Step::value) - steps.begin();
  const double height = steps[top].value - usual;
  if (height < least_height || steps[top].value < kLeastSpikeRatio * usual) return std::nullopt;

  const auto is_high = [&](const Step& step) { return step.value > usual + height / 2; };
  if (std::ranges::count_if(steps, is_high) > kWidestSpike * steps.size()) return std::nullopt;
  size_t first = top;
  size_t last = top;
  while (first > 0 && is_high(steps[first - 1])) --first;
  while (last + 1 < steps.size() && is_high(steps[last + 1])) ++last;
  // On a long ramp, the points beside the high ones are nearly as high.
  const auto is_low = [&](size_t i) { return steps[i].value <= usual + height / 5; };
  const bool is_sudden =
      first >= 2 ? is_low(first - 2) : is_low(std::min(last + 2, steps.size() - 1));
  const bool comes_down = last + 1 < steps.size();
  const bool is_brief = last - first < steps.size() / 10;
  // A rise that stays is a new phase.
  if (!is_brief && !(is_sudden && comes_down)) return std::nullopt;
  return Spike{steps[top], {steps[first].from, steps[last].to}, usual};
}

std::optional<double> find_growth(const Steps& steps, double least_rise) {
  // The first half is left out, since every program fills its memory when it starts.
  for (const size_t count : {steps.size() / 2, steps.size() / 3}) {
    if (count < kLeastPointsOfGrowth) continue;
    const std::span<const Step> rise = std::span(steps).last(count);
    const Fit fit = fit_line(rise);
    const double height = fit.slope * (rise.back().to - rise.front().to);
    if (fit.explained < kLeastFit || height < least_rise) continue;
    if (height < kLeastRelativeRise * rise.back().value) continue;
    if (fit_line(rise.last(count / 4 + 1)).slope >= kLeastLastSlope * fit.slope) return fit.slope;
  }
  return std::nullopt;
}

}  // namespace pinfold::story
