// Tells which job a process is in, at a cost that does not grow with the number of jobs.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/host.h"
#include "ledger/record.h"

namespace pinfold::job {

class JobByPid {
 public:
  // The record must be of this boot.
  void add(const ledger::Record& record);
  // Unset for a process that is in none of the jobs that were added.
  [[nodiscard]] std::optional<JobId> holder_of(pid_t pid) const;

 private:
  // Our root, or the cgroup in which a scheduler keeps its jobs.
  struct Parent {
    cgroup::Root root;
    std::map<std::string, JobId> jobs;  // by the name of their cgroup
  };

  std::vector<Parent> parents_;
};

// For a single process. Unset if it is in no job.
[[nodiscard]] std::optional<JobId> job_of_process(const Host& host, pid_t pid);

}  // namespace pinfold::job
