// An ordinary user cannot read the host's jobs, so pinfold-agent gives each user their own.
#pragma once

#include "report/read/filter.h"
#include "status/running.h"

namespace pinfold::cli {

// Whether the caller is such a user.
[[nodiscard]] bool is_host_closed(const Config& config);

// For such a user: the jobs in their private state directory, on this host and on the others.
[[nodiscard]] status::Running own_jobs(const Config& config);
// For anyone: the reports so far that they may see. Those of other jobs may be among them.
[[nodiscard]] status::Running reports_so_far(const Config& config,
                                             const accounting::JobPattern& job);
// An admin's lack those of other hosts, which cost a read of every host's files. This adds them.
void add_other_hosts(const Config& config, status::Running& running);

// Returns the exit status, which is 1 if they have left no job to show.
int say_troubles(const status::Running& running);

}  // namespace pinfold::cli
