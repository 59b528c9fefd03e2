// What a start that finds its way blocked needs to know of the other jobs. Looking ends none of
// them, and waits for no lock.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "job/host.h"
#include "resource/bookings.h"
#include "resource/job_id.h"

namespace pinfold::job {

// One that recovery would finish, and that is not known to be stuck.
struct DeadJob {
  JobId id;
  std::optional<Grant> grant;  // unset if it holds none any more
  bool is_slow = false;        // clearing it may take long
  bool is_attended = false;    // some process is ending it, or will try again
};

struct DeadJobs {
  std::vector<DeadJob> jobs;
  bool monitor_is_missing = false;   // of a live job
  std::optional<Bookings> bookings;  // of all jobs, live or not, if every journal was read
};

// `root` is where the jobs are likely to be.
Result<DeadJobs> find_dead_jobs(const Host& host, const cgroup::Root& root);

// Jobs whose end makes a request fit, none of which could be left out. Empty if the end of all
// would not do.
[[nodiscard]] std::vector<JobId> jobs_in_the_way(std::vector<DeadJob> dead, Bookings bookings,
                                                 const std::function<bool(const Bookings&)>& fits);

}  // namespace pinfold::job
