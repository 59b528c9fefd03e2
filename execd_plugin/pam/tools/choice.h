// Which of a user's jobs a session joins.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "execd_plugin/allocation.h"
#include "execd_plugin/pam/tools/connection.h"
#include "job/lifecycle.h"

namespace pinfold::pam {

// Puts the best first: those that have the host `client`, and among equals the newest.
void rank_jobs(std::vector<Allocation>& jobs, std::string_view client);

// The job that the connection comes from, where that can be told, and otherwise the newest. It is
// started on this host if need be. Unset if the user has none here.
Result<std::optional<job::Run>> choose_job(const job::Host& host, const proc::Account& user,
                                           const std::optional<Connection>& connection);

}  // namespace pinfold::pam
