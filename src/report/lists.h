// Lists in a sentence.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace pinfold::report {

// "a, b, and 5 more", for the first few names of `count`.
[[nodiscard]] inline std::string some_of(std::vector<std::string> first, size_t count) {
  if (count > first.size()) first.push_back(concat("and ", count - first.size(), " more"));
  return join(first, ", ");
}

}  // namespace pinfold::report
