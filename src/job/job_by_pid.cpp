#include "job/job_by_pid.h"

#include <algorithm>

#include "job/enclosure/enclosure.h"

namespace pinfold::job {

void JobByPid::add(const ledger::Record& record) {
  const auto [root, name] = enclosure_of(record).place_of(record);
  auto parent = std::ranges::find(parents_, root, &Parent::root);
  if (parent == parents_.end()) parent = parents_.insert(parent, {root});
  parent->jobs[name] = record.id;
}

std::optional<JobId> JobByPid::holder_of(pid_t pid) const {
  for (const auto& [root, jobs] : parents_) {
    const auto job = jobs.find(cgroup::holder_of(root, pid).value_or(""));
    if (job != jobs.end()) return job->second;
  }
  return std::nullopt;
}

}  // namespace pinfold::job
