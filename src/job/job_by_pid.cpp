#include "job/job_by_pid.h"

#include <algorithm>

namespace pinfold::job {

void JobByPid::add(const ledger::Record& record) {
  const cgroup::Root& root = record.observed ? record.observed->parent : record.root;
  auto parent = std::ranges::find(parents_, root, &Parent::root);
  if (parent == parents_.end()) parent = parents_.insert(parent, {root});
  parent->jobs[record.observed ? record.observed->name : to_string(record.id)] = record.id;
}

std::optional<JobId> JobByPid::holder_of(pid_t pid) const {
  for (const auto& [root, jobs] : parents_) {
    const auto job = jobs.find(cgroup::holder_of(root, pid).value_or(""));
    if (job != jobs.end()) return job->second;
  }
  return std::nullopt;
}

}  // namespace pinfold::job
