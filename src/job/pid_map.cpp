#include "job/pid_map.h"

#include <algorithm>

#include "base/json.h"
#include "device/identity.h"

namespace pinfold::job {
namespace {

constexpr const char* kFile = "pids.json";

PidTracker::ReadEntry entries_of(sample::Members& members) {
  return [&members](pid_t pid) -> std::optional<PidEntry> {
    const auto& status = members.status(pid);
    if (!status) return std::nullopt;
    return PidEntry{status->ns_pids, device::container_of(pid)};
  };
}

PidEntry keep_known(const PidEntry& latest, const PidEntry& earlier) {
  const auto as_identity = [](const PidEntry& entry) {
    return device::Identity{.ns_pids = entry.ns_pids, .container_id = entry.container_id};
  };
  device::Identity merged = device::keep_known(as_identity(latest), as_identity(earlier));
  return {std::move(merged.ns_pids), std::move(merged.container_id)};
}

}  // namespace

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
  sample::Members members;
  TRY(members.update(job.tree, /*has_run=*/true));
  tracker.update(members.pids(), entries_of(members));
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

Status PidMapFile::update(Job& job, sample::Members& members, bool has_run, bool have_changed) {
  is_stale_ = is_stale_ || have_changed || (has_run && tracker_.has_new_processes());
  if (!limit_.allows(is_stale_ || !is_saved_)) return {};
  if (std::exchange(is_stale_, false) && tracker_.update(members.pids(), entries_of(members))) {
    is_saved_ = false;
  }
  if (is_saved_) return {};
  const Lock lock = TRY(job.lock_running(ledger::Journal::Wait::no));
  const Directory live = TRY(job.host->store().live(job.record().id));
  TRY(live.replace(kFile, encode(job.record(), tracker_.map()), 0644));
  is_saved_ = true;
  return {};
}

}  // namespace pinfold::job
