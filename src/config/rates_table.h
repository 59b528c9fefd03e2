// Reads the [rates] table.
#pragma once

#include "config/document.h"
#include "config/rates.h"

namespace pinfold::config {

Status read_rates(const Value& table, Rates& rates);

[[nodiscard]] bool has_prices(const Prices& prices);

}  // namespace pinfold::config
