// Which of a user's jobs a session joins.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "execd_plugin/allocation.h"
#include "execd_plugin/pam/tools/connection.h"
#include "job/lifecycle.h"

namespace pinfold::pam {

// Puts the best first: those that are not suspended, then those that have the host `client`, and
// among equals the newest.
void rank_jobs(std::vector<Allocation>& jobs, std::string_view client);

struct Choice {
  std::optional<job::Run> run;
  // These explain why there is none.
  std::optional<JobId> suspended;
  bool may_have_job = false;  // a scheduler is silent, or lists a job that did not start here
};

// The job that the connection comes from, where that can be told, and otherwise the newest. It is
// started on this host if need be. `runs` are the user's.
Result<Choice> choose_job(const job::Host& host, const proc::Account& user,
                          std::vector<job::Run> runs, const std::optional<Connection>& connection);

}  // namespace pinfold::pam
