#include "job/pid_map.h"

#include <algorithm>

#include "base/json.h"
#include "cgroup/members.h"
#include "device/identity.h"
#include "proc/process.h"

namespace pinfold::job {
namespace {

constexpr const char* kFile = "pids.json";
constexpr size_t kProcessesPerSample = 500;

// Leaves out a process that has exited.
void look_up(pid_t pid, PidMap& map) {
  auto status = proc::status(pid);
  if (status) map[pid] = {std::move(status->ns_pids), device::container_of(pid)};
}

}  // namespace

Result<PidMap> read_pid_map(const Job& job) {
  PidMap map;
  for (const pid_t pid : TRY(cgroup::processes(job.tree))) look_up(pid, map);
  return map;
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

void PidMapFile::attend(Job& job, bool has_run) {
  stale_ = stale_ || has_run;
  if (samples_to_skip_ > 0) {
    --samples_to_skip_;
  } else if (stale_) {
    stale_ = !refresh(job);
    samples_to_skip_ = map_.size() / kProcessesPerSample;
  }
}

Status PidMapFile::refresh(Job& job) {
  PidMap map;
  std::vector<pid_t> newcomers;
  for (const pid_t pid : TRY(cgroup::processes(job.tree))) {
    const auto known = map_.find(pid);
    if (known == map_.end()) newcomers.push_back(pid);
    if (known == map_.end() || std::ranges::binary_search(newcomers_, pid)) {
      look_up(pid, map);
    } else {
      map.insert(map.end(), *known);
    }
  }
  newcomers_ = std::move(newcomers);
  if (saved_ && map == map_) return {};
  map_ = std::move(map);
  saved_ = false;
  const Lock lock = TRY(job.lock_running());
  const Directory live = TRY(job.host->store().live(job.record().id));
  TRY(live.replace(kFile, encode(job.record(), map_), 0644));
  saved_ = true;
  return {};
}

}  // namespace pinfold::job
