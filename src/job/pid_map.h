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
#include "sample/members.h"
#include "sample/pace.h"

namespace pinfold::job {

struct PidEntry {
  std::vector<pid_t> ns_pids;  // from the host's namespace inward
  std::optional<std::string> container_id;

  friend bool operator==(const PidEntry&, const PidEntry&) = default;
};
using PidMap = std::map<pid_t, PidEntry>;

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
  [[nodiscard]] bool has_new_processes() const { return !new_pids_.empty(); }

 private:
  PidMap map_;
  std::vector<pid_t> new_pids_;  // of the last update, in ascending order
};

// Keeps the file at pid_map_path(). This work is not charged to the job, so a job whose processes
// change all the time does not get a new file at each sample.
class PidMapFile {
 public:
  // Called at each sample, with whether the job has run and its members have changed since the
  // last.
  Status update(Job& job, sample::Members& members, bool has_run, bool have_changed);

 private:
  bool is_stale_ = true;
  sample::RateLimit limit_;
  PidTracker tracker_;
  bool is_saved_ = false;
};

}  // namespace pinfold::job
