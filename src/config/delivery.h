// The [delivery] table: where reports go from the spool.
#pragma once

#include <string>
#include <vector>

#include "base/units.h"

namespace pinfold::delivery {

struct Settings {
  // At most one of these is set.
  std::string directory;
  std::vector<std::string> hook;  // the program, then its arguments

  Duration timeout = std::chrono::seconds(30);        // for one run of the hook
  Duration retry_interval = std::chrono::seconds(1);  // the first; each later one is twice as long
  // How often the agent tells `directory` of the running jobs. With 0 it never does.
  Duration running_interval = std::chrono::minutes(1);

  [[nodiscard]] bool has_target() const { return !directory.empty() || !hook.empty(); }
};

}  // namespace pinfold::delivery
