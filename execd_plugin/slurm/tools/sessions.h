// This scheduler's side of execd_plugin/allocation.h.
#pragma once

#include "execd_plugin/allocation.h"

namespace pinfold::slurm {

Result<std::vector<Allocation>> allocations_of(const Config& config, const proc::Account& user);
[[nodiscard]] std::vector<std::string> session_variables(const JobId& id,
                                                         const std::string& shown_id);

}  // namespace pinfold::slurm
