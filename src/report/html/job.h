// One job as a page for a browser.
#pragma once

#include <string>
#include <vector>

#include "report/read/runs.h"

namespace pinfold::render {

// A whole file, with a part for each run.
[[nodiscard]] std::string job_html(const std::vector<accounting::Run>& runs);

}  // namespace pinfold::render
