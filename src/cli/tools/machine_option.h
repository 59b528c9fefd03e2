// The machine that plan and zones look at: this host with its jobs, or an empty one by --topology.
#pragma once

#include <optional>
#include <string>

#include "job/host_resources.h"
#include "options/parser.h"

namespace pinfold::cli {

class MachineOption {
 public:
  explicit MachineOption(Parser& parser);
  MachineOption(const MachineOption&) = delete;
  MachineOption& operator=(const MachineOption&) = delete;

  [[nodiscard]] bool is_this_host() const { return !topology_; }
  Result<job::HostResources> resources(const Config& config) const;

 private:
  std::optional<std::string> topology_;
};

}  // namespace pinfold::cli
