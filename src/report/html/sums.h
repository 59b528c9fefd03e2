// Sums and the top wasters as a page for a browser.
#pragma once

#include <string>

#include "report/read/totals.h"

namespace pinfold::render {

// A whole file. It lists so many wasters, if `totals` has looked for any. `filters` are the
// options that have chosen the reports, apart from their period. `left_out` is what it lacks.
[[nodiscard]] std::string sums_html(const accounting::Totals& totals, size_t most_wasters,
                                    const std::string& filters, const std::string& left_out);

}  // namespace pinfold::render
