#include "job/pid_map.h"

#include <algorithm>

#include "base/json.h"
#include "cgroup/members.h"
#include "cgroup/walk.h"
#include "device/identity.h"
#include "proc/process.h"

namespace pinfold::job {
namespace {

constexpr const char* kFile = "pids.json";
constexpr size_t kProcessesPerSample = 500;

std::optional<PidEntry> read_pid_entry(pid_t pid) {
  auto status = proc::status(pid);
  if (!status) return std::nullopt;
  return PidEntry{std::move(status->ns_pids), device::container_of(pid)};
}

PidEntry keep_known(const PidEntry& latest, const PidEntry& earlier) {
  const auto as_identity = [](const PidEntry& entry) {
    return device::Identity{.ns_pids = entry.ns_pids, .container_id = entry.container_id};
  };
  device::Identity merged = device::keep_known(as_identity(latest), as_identity(earlier));
  return {std::move(merged.ns_pids), std::move(merged.container_id)};
}

}  // namespace

pid_t next_member(const PidMap& map, pid_t last) {
  const auto following = map.upper_bound(last);
  return (following == map.end() ? map.begin() : following)->first;
}

bool PidTracker::update(const std::vector<pid_t>& pids, const ReadEntry& read) {
  PidMap map;
  std::vector<pid_t> new_pids;
  for (const pid_t pid : pids) {
    const auto known = map_.find(pid);
    if (known == map_.end()) {
      new_pids.push_back(pid);
      if (auto entry = read(pid)) map.emplace_hint(map.end(), pid, std::move(*entry));
    } else if (!std::ranges::binary_search(new_pids_, pid)) {
      map.insert(map.end(), *known);
    } else if (const auto entry = read(pid)) {
      map.emplace_hint(map.end(), pid, keep_known(*entry, known->second));
    }
  }
  new_pids_ = std::move(new_pids);
  map_.swap(map);
  return map_ != map;
}

Result<PidMap> read_pid_map(const Job& job) {
  PidTracker tracker;
  tracker.update(TRY(cgroup::processes(job.tree)), read_pid_entry);
  return tracker.map();
}

std::string encode(const ledger::Record& record, const PidMap& map) {
  Json json{
      {"schema", 1}, {"job", record.id.job}, {"task", record.id.task}, {"run_id", record.run_id}};
  Json& processes = json["processes"] = Json::array();
  for (const auto& [pid, entry] : map) {
    processes.push_back(
        {{"pid", pid}, {"ns_pids", entry.ns_pids}, {"container_id", entry.container_id}});
  }
  return dump(json) + '\n';
}

std::string pid_map_path(const Job& job) {
  return concat(job.host->store().live_path(job.record().id), '/', kFile);
}

Status PidMapFile::update(Job& job, bool has_run) {
  stale_ = stale_ || has_run;
  if (samples_to_skip_ > 0) {
    --samples_to_skip_;
    return {};
  }
  if (!stale_) return {};
  Status refreshed = refresh(job);
  stale_ = !refreshed;
  samples_to_skip_ = tracker_.map().size() / kProcessesPerSample;
  return refreshed;
}

Status PidMapFile::refresh(Job& job) {
  const auto pids = cgroup::processes(job.tree);
  if (!pids) return cgroup::unless_vanished(pids.error());
  if (tracker_.update(*pids, read_pid_entry)) saved_ = false;
  if (saved_) return {};
  const Lock lock = TRY(job.lock_running());
  const Directory live = TRY(job.host->store().live(job.record().id));
  TRY(live.replace(kFile, encode(job.record(), tracker_.map()), 0644));
  saved_ = true;
  return {};
}

}  // namespace pinfold::job
