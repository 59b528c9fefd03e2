#include "report/story/chart.h"

#include <algorithm>

namespace pinfold::story {

double peak_of(const Steps& steps) {
  return steps.empty() ? 0 : std::ranges::max(steps, {}, &Step::value).value;
}

bool has_room_for(const std::optional<Level>& limit, double peak) {
  return limit && limit->value <= 4 * peak;
}

double Chart::peak() const {
  double most = 0;
  for (const Line& line : lines) most = std::max(most, peak_of(line.steps));
  return most;
}

double Chart::highest() const {
  const double most = std::max(peak(), least_top);
  return has_room_for(limit, most) ? std::max(most, limit->value) : most;
}

}  // namespace pinfold::story
