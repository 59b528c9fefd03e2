// What a plot over time shows, whether the terminal or a browser draws it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/story/scale.h"

namespace pinfold::story {

// A value that held for a time, in seconds since the start.
struct Step {
  double from = 0;
  double to = 0;
  double value = 0;
};
// In the order of time. There is a gap where the value is not known.
using Steps = std::vector<Step>;

struct Line {
  std::string name;
  Steps steps;
};

// A limit, and its words: "limit 8 GiB".
struct Level {
  double value = 0;
  std::string label;
};

struct Chart {
  std::string title;
  std::string summary;  // in words: "peak 6 GiB"
  Unit unit = Unit::count;
  std::vector<Line> lines;
  std::optional<Level> limit;
  double least_top = 0;  // so that noise is not drawn at full height

  [[nodiscard]] double peak() const;
  // What the axis must reach. A limit far above the peak would flatten the lines, and is left out.
  [[nodiscard]] double highest() const;
};

// 0 if there is no step.
[[nodiscard]] double peak_of(const Steps& steps);

// Whether a plot whose values reach `peak` has room for `limit`.
[[nodiscard]] bool has_room_for(const std::optional<Level>& limit, double peak);

}  // namespace pinfold::story
