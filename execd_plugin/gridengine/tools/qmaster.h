// Reading what the qmaster says of complexes and of a job. This needs Boost.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "execd_plugin/gridengine/consumables.h"

namespace pinfold::gridengine {

// Those of `names` that `qconf -sc` lists, with their defaults.
[[nodiscard]] Consumables read_complexes(std::string_view table,
                                         const std::vector<std::string>& names);
// Puts in the hard requests of `qstat -j JOB -xml`. The plain form will not do: the user can add
// lines to it.
Result<Consumables> with_requests(Consumables consumables, const std::string& xml);
// The same for Open Cluster Scheduler: what one task of the job has on `host`. Fails as a silent
// qmaster does while the XML does not show the task there.
Result<Consumables> with_grants(Consumables consumables, const std::string& xml, const JobId& id,
                                std::string_view host);
// From `qconf -sp`: whether this setting is TRUE.
[[nodiscard]] bool has_flag(std::string_view pe, std::string_view key);
// From `qconf -sp`: whether execd sums a task's limits over the job's slots on its host.
[[nodiscard]] bool sums_limits(std::string_view pe, bool is_master);
// The sum over the queues of `qstat -f -xml`, for the job "42.1".
Result<unsigned> slots_in(const std::string& xml, std::string_view job);

struct RunningJob {
  JobId id;
  Timestamp start;
  std::vector<std::string> hosts;
  std::string master;  // the host of its master task
};
// From `qstat -g t -s r -xml`.
Result<std::vector<RunningJob>> running_jobs_in(const std::string& xml);

}  // namespace pinfold::gridengine
