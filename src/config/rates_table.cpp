#include "config/rates_table.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "base/units.h"

namespace pinfold::config {
namespace {

Result<double> parse_price(const std::string& text) {
  constexpr uint64_t kParts = 1'000'000'000;
  if (const auto parts = scale_decimal(text, kParts)) return static_cast<double>(*parts) / kParts;
  return Error{concat(quote(text), " is not a price"),
               "write a number from 0 up, with a point and without a currency, such as 0.02",
               EINVAL};
}

Result<std::string> parse_currency(const std::string& text) {
  if (!text.empty() && trim(text) == text && printable(text, 32) == text) return text;
  return Error{concat(quote(text), " is not the name of a currency"),
               "write a short word, such as \"EUR\" or \"credits\"", EINVAL};
}

std::vector<Key> price_keys(Prices& prices) {
  return {{"core_hour", into(prices.core_hour, parse_price)},
          {"gpu_hour", into(prices.gpu_hour, parse_price)},
          {"memory_gib_hour", into(prices.memory_gib_hour, parse_price)}};
}

Status check_has_price(const Value& table, const Prices& prices) {
  if (has_prices(prices)) return {};
  return at(table, {"no price is given", "add core_hour, gpu_hour or memory_gib_hour", EINVAL});
}

// [rates.queue.long], or [rates.partition.long]
Status read_queue_prices(const Value& queues, Rates& rates) {
  const Error unnamed{"these prices name no " + queues.key,
                      concat("write [rates.", queues.key, ".NAME] above them"), EINVAL};
  if (queues.type != Value::Type::table) return at(queues, unnamed);
  for (const Value& queue : queues.children) {
    if (queue.type != Value::Type::table || queue.key.empty()) return at(queue, unnamed);
    const auto [place, is_new] = rates.by_queue.try_emplace(queue.key);
    if (!is_new) {
      return at(queue, {"it has prices as a queue and as a partition", "keep one of them", EINVAL});
    }
    TRY(read_table(queue, price_keys(place->second)));
    TRY(check_has_price(queue, place->second));
  }
  return {};
}

}  // namespace

bool has_prices(const Prices& prices) {
  return prices.core_hour || prices.gpu_hour || prices.memory_gib_hour;
}

Status read_rates(const Value& table, Rates& rates) {
  const auto read_queues = [&rates](const Value& value) { return read_queue_prices(value, rates); };
  std::vector<Key> keys = price_keys(rates.usual);
  keys.push_back({"currency", into(rates.currency, parse_currency)});
  keys.push_back({"queue", read_queues});
  keys.push_back({"partition", read_queues});
  TRY(read_table(table, keys));
  return table.children.empty() || !rates.by_queue.empty() ? Status()
                                                           : check_has_price(table, rates.usual);
}

}  // namespace pinfold::config
