// The [rates] table: what the site charges.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace pinfold::config {

// For one hour of what a job was given.
struct Prices {
  std::optional<double> core_hour;
  std::optional<double> gpu_hour;
  std::optional<double> memory_gib_hour;
};

struct Rates {
  std::string currency;
  Prices usual;
  std::map<std::string, Prices, std::less<>> by_queue;  // what these leave unset is the usual
};

}  // namespace pinfold::config
