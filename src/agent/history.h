// The last day of each device's readings, by job. It has no effects. Periods are merged
// as they age, so a day takes a few hundred of them, and a period is met to within a twentieth.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/tally.h"
#include "resource/job_id.h"

namespace pinfold::agent {

inline constexpr std::chrono::seconds kLongestPeriod{86400};

// One run of a job.
struct JobRun {
  JobId id;
  std::string run_id;
  std::optional<uid_t> uid;

  friend auto operator<=>(const JobRun&, const JobRun&) = default;
};

// Who had the devices at the time of a reading.
struct Occupancy {
  std::map<std::string, std::vector<JobRun>> granted;  // by device id
  std::map<pid_t, JobRun> processes;                   // those that belong to a job
};

// What one device did in one period.
struct Period {
  struct Use {
    device::UseTally tally;
    bool granted = false;
  };

  Duration span{};
  device::Series memory_used;
  device::Series utilization;
  device::Series watts;
  device::Series celsius;
  std::optional<double> joules;
  std::optional<std::string> health;  // the last fault
  std::map<JobRun, Use> jobs;
  device::UseTally unattributed;

  void append(const Period& later);
};

class History {
 public:
  // The readings stand for the `span` before the uptime `now`.
  void add(const std::vector<device::Reading>& readings, const Occupancy& occupancy, Duration now,
           Duration span);
  // The `period` before `now`, as far as it was seen.
  [[nodiscard]] Period recall(const std::string& device, Duration now, Duration period) const;

 private:
  struct Entry {
    Duration end;
    Period summary;
  };
  struct Track {
    std::vector<Entry> entries;  // oldest first
    std::optional<double> last_joules;
    Duration awaited{};  // the time for which a late reading will stand
  };

  static void compact(std::vector<Entry>& entries, Duration now);

  std::map<std::string, Track> tracks_;
};

}  // namespace pinfold::agent
