#include "cli/tools/machine_option.h"

#include "topology/hwloc/discover.h"

namespace pinfold::cli {

MachineOption::MachineOption(Parser& parser) {
  parser.option("topology", "XML_OR_SYNTHETIC", "an empty machine instead of this host",
                [this](const std::string& text) {
                  topology_ = text;
                  return Status();
                });
}

Result<job::HostResources> MachineOption::resources(const Config& config) const {
  if (is_this_host()) return job::host_resources(config);
  return job::HostResources{.topology = TRY(topology::load(*topology_)), .site = config.site};
}

}  // namespace pinfold::cli
