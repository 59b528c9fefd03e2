// The tables of pinfold.toml that belong to adapters, such as [gridengine]. The core does not know
// their keys. It has each table checked when the file is read, and keeps it in Config::adapters.
#pragma once

#include <span>
#include <string_view>

#include "base/result.h"
#include "config/document.h"

namespace pinfold::config {

struct AdapterTable {
  std::string_view name;
  Status (*check)(const Value& table);
};

// Defined in execd_plugin/settings.cpp.
[[nodiscard]] std::span<const AdapterTable> adapter_tables();

}  // namespace pinfold::config
