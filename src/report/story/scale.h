// Round numbers for the axes of a plot, in the terminal and in HTML.
#pragma once

#include <string>
#include <vector>

namespace pinfold::story {

enum class Unit { count, bytes, bytes_per_second, percent, seconds };

// "2.5", "1.5 GiB", "20 MiB/s", "40%", "3 min 20 s".
[[nodiscard]] std::string amount(double value, Unit unit);

// An axis from 0 to `top`, with a tick at each multiple of `step`.
struct Scale {
  double top = 1;
  double step = 1;
  double divisor = 1;  // of the unit in which the ticks are written
  std::string unit;    // "GiB", "min", "%", or empty

  [[nodiscard]] std::vector<double> ticks() const;
  // Without the unit: "1.5".
  [[nodiscard]] std::string number(double value) const;
  // With it: "1.5 GiB".
  [[nodiscard]] std::string label(double value) const;
};

// The least round axis that reaches `highest` in at most `most_steps` steps, which is 1 or more.
[[nodiscard]] Scale scale_for(double highest, Unit unit, unsigned most_steps);

}  // namespace pinfold::story
