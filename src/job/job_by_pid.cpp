#include "job/job_by_pid.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "job/enclosure/enclosure.h"
#include "job/listing.h"
#include "proc/process.h"

namespace pinfold::job {
namespace {

std::optional<JobId> holder_among(const Host& host, const std::vector<JobId>& ids, pid_t pid) {
  JobByPid job_by_pid;
  for (const ledger::Record& record : records_of(host, ids)) job_by_pid.add(record);
  return job_by_pid.holder_of(pid);
}

}  // namespace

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

// Our cgroups are named after their jobs. Only a scheduler's cgroups need a look at every job.
std::optional<JobId> job_of_process(const Host& host, pid_t pid) {
  std::vector<JobId> named;
  for (const proc::Membership& membership : proc::memberships(pid).value_or({})) {
    for (const std::string_view name : split(membership.path, '/')) {
      const auto id = as_job_id(std::string(name));
      if (id && std::ranges::count(named, *id) == 0) named.push_back(*id);
    }
  }
  if (const auto id = holder_among(host, named, pid)) return id;
  const auto all = list_jobs(host);
  log::if_failed(all, "listing the jobs");
  return all ? holder_among(host, *all, pid) : std::nullopt;
}

}  // namespace pinfold::job
