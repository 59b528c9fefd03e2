// The private directories of ended jobs that are still to be removed. Each has a symbolic link in
// <state_dir>/removals until it is gone.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "config/config.h"

namespace pinfold::scratch {

Status add_to_backlog(const Config& config, const std::string& top);
[[nodiscard]] bool is_in_backlog(const Config& config, const std::string& top);
[[nodiscard]] std::vector<std::string> list_backlog(const Config& config);

// Starts `pinfold remove-private` in the background, if there is work for it.
Status start_remover(const Config& config);
// The work of that process. It passes over a directory that another one is removing.
void remove_backlog(const Config& config);

}  // namespace pinfold::scratch
