// What the programs that execd starts have in common.
#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "config/config.h"
#include "execd_plugin/gridengine/settings.h"

namespace pinfold::gridengine {

// Uses PINFOLD_CONFIG although our ids differed at exec: the environment is execd's own.
[[nodiscard]] std::string execds_config_path();
Result<Config> load_execds_config();

// From the cell's file cluster_name, which not every installation has.
[[nodiscard]] std::optional<std::string> cluster_name();

// Where Grid Engine's programs are.
Result<std::string> find_bin_dir(const Settings& settings, pid_t execd = getppid());

// For an argument that execd does not give, so a person is asking. `setting` is the one of Grid
// Engine's that names the program. Returns the exit status.
[[nodiscard]] int introduce(std::string_view argument, std::string_view program,
                            std::string_view setting, std::string_view purpose);

}  // namespace pinfold::gridengine
