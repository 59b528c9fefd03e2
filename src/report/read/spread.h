// How the members of a series differ: their outcomes, the spread of each figure, and the outliers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/read/series.h"

namespace pinfold::accounting {

// A series with no more members than this is shown whole.
inline constexpr size_t kMostListed = 8;

using MemberFigure = std::optional<double> Member::*;

// Of the members that have ended, and for which the figure is known.
struct Spread {
  std::vector<double> values;  // sorted

  Spread(const Series& series, MemberFigure figure);
  // The least value that `part` of them do not exceed.
  [[nodiscard]] std::optional<double> at(double part) const;
};

// "running", or the member's outcome.
[[nodiscard]] std::string state_of(const Member& member);

struct StateCount {
  std::string state;
  std::vector<const Member*> members;
};
// Only the states that occur: the outcomes in their order, and then "running".
[[nodiscard]] std::vector<StateCount> count_states(const Series& series);

struct Outlier {
  const Member* member = nullptr;
  std::vector<std::string> reasons;  // "3.1 times the median time"
};
// The first few with each bad outcome, and the few that are farthest from the median. For a small
// series, also all the others, without a reason.
[[nodiscard]] std::vector<Outlier> find_outliers(const Series& series);

}  // namespace pinfold::accounting
