// One job as its user wants to read it: why it ended, its use against its grant, and advice.
#pragma once

#include <string>
#include <vector>

#include "report/read/runs.h"
#include "terminal/colour.h"

namespace pinfold::render {

// A page for each run.
[[nodiscard]] std::string report_pages(const std::vector<accounting::Run>& runs,
                                       const Palette& palette);

}  // namespace pinfold::render
