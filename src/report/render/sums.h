// Sums and the top wasters, as a table, as JSON or as CSV.
#pragma once

#include <string>
#include <vector>

#include "report/read/totals.h"
#include "report/render/formats.h"

namespace pinfold::render {

[[nodiscard]] std::string format_totals(const accounting::Totals& totals, ReportFormat format,
                                        const Palette& palette);
[[nodiscard]] std::string format_wasters(const accounting::Totals& totals, size_t most,
                                         ReportFormat format);

// What the sums leave out, as sentences.
[[nodiscard]] std::vector<std::string> gaps_in(const accounting::Totals& totals);
// How waste is measured, as a sentence.
[[nodiscard]] std::string waste_rule(const accounting::Totals& totals);

}  // namespace pinfold::render
