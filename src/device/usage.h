// What one job used of one device: an entry of the report's `devices`.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "base/units.h"

namespace pinfold::device {

// Means are weighted by time, over the time in which the figure was known.
struct Figures {
  std::optional<Bytes> peak_memory;
  std::optional<Bytes> mean_memory;
  std::optional<double> mean_utilization;  // percent of the whole device
  std::optional<Duration> busy;

  friend bool operator==(const Figures&, const Figures&) = default;
};

struct ProcessUsage {
  pid_t pid = 0;               // as the host and the driver know it
  std::vector<pid_t> ns_pids;  // from the host's namespace inward
  std::string command;
  std::optional<std::string> container_id;
  Figures figures;

  friend bool operator==(const ProcessUsage&, const ProcessUsage&) = default;
};

struct Usage {
  std::string id;
  bool granted = true;
  std::optional<Bytes> share;  // unset where the job has the whole device, or none of it
  bool over_share = false;
  Figures figures;
  std::optional<double> share_utilization;  // percent of the part of the card that `share` is
  std::optional<double> energy_joules;      // while the job had a whole card to itself
  std::optional<std::string> health;        // the last thing that was wrong with the device
  uint64_t process_count = 0;
  std::vector<ProcessUsage> processes;  // capped
  // Only a report has these two.
  std::optional<std::string> number;  // as number_of() gives it
  std::optional<Bytes> capacity;

  friend bool operator==(const Usage&, const Usage&) = default;
};

// For publishing: further digits are noise from dividing by sampled time.
[[nodiscard]] std::optional<double> to_thousandths(std::optional<double> value);

// These two use members of the object `json`, beside any others.
void to_json(Json& json, const Figures& figures);
void from_json(const Json& json, Figures& figures);
void to_json(Json& json, const ProcessUsage& process);
void from_json(const Json& json, ProcessUsage& process);
void to_json(Json& json, const Usage& usage);
void from_json(const Json& json, Usage& usage);

}  // namespace pinfold::device
