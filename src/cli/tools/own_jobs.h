// An ordinary user cannot read the host's jobs, so pinfold-agent gives each user their own.
#pragma once

#include "status/running.h"

namespace pinfold::cli {

// Whether the caller is such a user.
[[nodiscard]] bool is_host_closed(const Config& config);

// The jobs that the caller has started with a state directory that they can read: for root, the
// host's. It makes no directory.
Result<status::Running> readable_jobs(const Config& config, status::Reports reports);

// For such a user: those jobs, and then theirs on this host and on the others.
[[nodiscard]] status::Running own_jobs(const Config& config);

// Returns the exit status, which is 1 if they have left no job to show.
int say_troubles(const status::Running& running);

}  // namespace pinfold::cli
