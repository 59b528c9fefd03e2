// A job's host pids beside the pids that its processes have in their own namespaces. The map is
// also kept as pids.json in the job's live directory, which a container can mount.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "job/job.h"

namespace pinfold::job {

struct PidEntry {
  std::vector<pid_t> ns_pids;  // from the host's namespace inward
  std::optional<std::string> container_id;

  friend bool operator==(const PidEntry&, const PidEntry&) = default;
};
using PidMap = std::map<pid_t, PidEntry>;

// For taking processes in turns: the one after `last`, or else the first. `map` is not empty.
[[nodiscard]] pid_t next_member(const PidMap& map, pid_t last);

// As it is now. It reads nothing that a process can make its reader wait for.
Result<PidMap> read_pid_map(const Job& job);
// One line of JSON.
[[nodiscard]] std::string encode(const ledger::Record& record, const PidMap& map);

[[nodiscard]] std::string pid_map_path(const Job& job);

// Keeps a map up to date. A process is read at its first two updates only: the second is for a
// container runtime that moves it after its start.
class PidTracker {
 public:
  // Gives nothing for a process that has exited.
  using ReadEntry = std::function<std::optional<PidEntry>(pid_t)>;

  // `pids` are the job's, in ascending order. Returns whether the map has changed.
  bool update(const std::vector<pid_t>& pids, const ReadEntry& read);
  [[nodiscard]] const PidMap& map() const { return map_; }

 private:
  PidMap map_;
  std::vector<pid_t> new_pids_;  // of the last update, in ascending order
};

// Keeps the file at pid_map_path(). A job whose processes stay costs one listing and no write.
// This work is not charged to the job, so the larger the map, the more samples skip it.
class PidMapFile {
 public:
  // Called at each sample, with whether the job has used any CPU time since the last.
  Status update(Job& job, bool has_run);
  [[nodiscard]] bool holds(pid_t pid) const { return tracker_.map().contains(pid); }
  [[nodiscard]] const PidMap& map() const { return tracker_.map(); }

 private:
  Status refresh(Job& job);

  bool stale_ = false;
  size_t samples_to_skip_ = 0;
  PidTracker tracker_;
  bool saved_ = false;
};

}  // namespace pinfold::job
