// The adapters that have a table in pinfold.toml.
#include "execd_plugin/gridengine/settings.h"

#include "config/adapters.h"

namespace pinfold::config {

std::span<const AdapterTable> adapter_tables() {
  static constexpr AdapterTable kTables[] = {{gridengine::kTable, gridengine::check_table}};
  return kTables;
}

}  // namespace pinfold::config
