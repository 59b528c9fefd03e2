// Why `Usage::needed` is only a safe figure, where it is.
#pragma once

#include <array>
#include <string_view>

namespace pinfold {

struct Doubt {
  std::string_view name;  // in a report
  std::string_view meaning;
};

inline constexpr Doubt kFewSamples{"few_samples", "the job was too short to measure"};
inline constexpr Doubt kPressure{"pressure", "the job may have been short of memory"};
inline constexpr Doubt kUnmarkedPages{"unmarked_pages",
                                      "this kernel does not show which files are read again"};
inline constexpr std::array kDoubts{kFewSamples, kPressure, kUnmarkedPages};

}  // namespace pinfold
