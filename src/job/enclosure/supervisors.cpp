// The scheduler's own processes inside a job. They are no rogues, and a kill of the tasks spares
// them.
#include "job/enclosure/enclosure.h"
#include "proc/timed_read.h"

namespace pinfold::job {

std::vector<pid_t> live_supervisors(const Job& job) {
  std::vector<pid_t> pids;
  for (const proc::Identity& supervisor : job.progress().supervisors) {
    if (job.of_this_boot() && proc::may_be_alive(supervisor)) pids.push_back(supervisor.pid);
  }
  return pids;
}

Status add_supervisor(Job& job, pid_t pid) {
  const proc::Identity supervisor = TRY(proc::identify(pid));
  std::erase_if(job.progress().supervisors, [&](const proc::Identity& known) {
    return known == supervisor || !proc::may_be_alive(known);
  });
  job.progress().supervisors.push_back(supervisor);
  return {};
}

}  // namespace pinfold::job
