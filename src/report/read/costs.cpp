#include "report/read/costs.h"

#include "config/rates_table.h"

namespace pinfold::accounting {

bool has_prices(const config::Rates& rates) {
  return config::has_prices(rates.usual) || !rates.by_queue.empty();
}

config::Prices prices_for(const config::Rates& rates, std::string_view queue) {
  const auto found = rates.by_queue.find(queue);
  if (found == rates.by_queue.end()) return rates.usual;
  const auto either = [&](auto price) {
    return found->second.*price ? found->second.*price : rates.usual.*price;
  };
  using config::Prices;
  return {either(&Prices::core_hour), either(&Prices::gpu_hour), either(&Prices::memory_gib_hour)};
}

std::optional<double> cost_of(const Entry& entry, const Hours& hours,
                              const config::Prices& prices) {
  if (!config::has_prices(prices)) return std::nullopt;
  const std::pair<std::optional<double>, std::optional<double>> items[] = {
      {prices.core_hour, hours.core},
      {prices.gpu_hour, hours.gpu},
      {prices.memory_gib_hour, entry.memory_bytes ? hours.memory_gib : 0.0}};
  double cost = 0;
  for (const auto& [price, amount] : items) {
    if (price > 0.0 && !amount) return std::nullopt;
    cost += price.value_or(0) * amount.value_or(0);
  }
  return cost;
}

}  // namespace pinfold::accounting
