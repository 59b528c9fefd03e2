// What a job's hours cost at the site's rates.
#pragma once

#include <optional>
#include <string_view>

#include "config/rates.h"
#include "report/read/hours.h"

namespace pinfold::accounting {

[[nodiscard]] bool has_prices(const config::Rates& rates);
[[nodiscard]] config::Prices prices_for(const config::Rates& rates, std::string_view queue);

// Unknown without any price, or if hours that have a price are unknown. A job without a memory
// limit pays nothing for memory.
[[nodiscard]] std::optional<double> cost_of(const Entry& entry, const Hours& hours,
                                            const config::Prices& prices);

}  // namespace pinfold::accounting
