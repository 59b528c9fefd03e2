// What to ask for next time. docs/advice.md gives the rules.
#pragma once

#include <string>
#include <vector>

#include "report/read/runs.h"

namespace pinfold::accounting {

// A sentence for each thing to change. Amounts are those of the host that needed most.
[[nodiscard]] std::vector<std::string> advise(const Run& run);

}  // namespace pinfold::accounting
