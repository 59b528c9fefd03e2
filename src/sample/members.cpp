#include "sample/members.h"

#include <algorithm>

#include "cgroup/members.h"
#include "cgroup/walk.h"

namespace pinfold::sample {
namespace {

constexpr size_t kProcessesPerSample = 500;

}  // namespace

Result<bool> Members::update(const cgroup::Tree& job, bool has_run) {
  cpu_times_.clear();
  statuses_.clear();
  is_stale_ = is_stale_ || has_run;
  if (samples_to_skip_ > 0) {
    --samples_to_skip_;
    return false;
  }
  if (!is_stale_) return false;
  auto listed = cgroup::processes(job);
  if (!listed) {
    TRY(cgroup::unless_vanished(listed.error()));
    return false;
  }
  is_stale_ = false;
  samples_to_skip_ = listed->size() / kProcessesPerSample;
  pids_.swap(*listed);
  return pids_ != *listed;
}

bool Members::contains(pid_t pid) const {
  return std::ranges::binary_search(pids_, pid);
}

pid_t Members::next_after(pid_t last) const {
  const auto following = std::ranges::upper_bound(pids_, last);
  return following == pids_.end() ? pids_.front() : *following;
}

std::optional<Duration> Members::cpu_time(pid_t pid) {
  const auto [entry, is_new] = cpu_times_.try_emplace(pid);
  if (is_new) entry->second = proc::cpu_time(pid);
  return entry->second;
}

const std::optional<proc::ProcessStatus>& Members::status(pid_t pid) {
  const auto [entry, is_new] = statuses_.try_emplace(pid);
  if (is_new && cpu_time(pid)) entry->second = proc::status(pid).or_unknown();
  return entry->second;
}

std::vector<pid_t> Members::read_so_far() const {
  std::vector<pid_t> pids;
  for (const auto& [pid, status] : statuses_) pids.push_back(pid);
  return pids;
}

}  // namespace pinfold::sample
