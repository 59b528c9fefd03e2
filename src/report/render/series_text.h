// The summaries of series, for a terminal.
#pragma once

#include <string>
#include <vector>

#include "report/read/series.h"
#include "terminal/colour.h"

namespace pinfold::render {

[[nodiscard]] std::string series_text(const std::vector<accounting::Series>& all,
                                      const Palette& palette);

}  // namespace pinfold::render
