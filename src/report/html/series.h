// An array, or the jobs of one name, as a page for a browser.
#pragma once

#include <string>
#include <vector>

#include "report/read/series.h"

namespace pinfold::render {

// A whole file, with a part for each series. There must be one.
[[nodiscard]] std::string series_html(const std::vector<accounting::Series>& all);

}  // namespace pinfold::render
