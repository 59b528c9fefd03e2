// What a driver says of one device at one moment, in no vendor's dialect.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "base/units.h"

namespace pinfold::device {

struct ProcessReading {
  pid_t pid = 0;  // the host's
  std::optional<Bytes> memory;
  std::optional<double> utilization;  // percent of the device, since the reading before

  friend bool operator==(const ProcessReading&, const ProcessReading&) = default;
};

struct Reading {
  std::string id;
  std::optional<std::string> health;  // what is wrong, if anything
  std::optional<Bytes> memory_used;
  std::optional<double> utilization;
  // For a MIG instance or a partition, these three are the whole card's.
  std::optional<double> watts;
  std::optional<double> joules;  // a counter, which starts over with the driver
  std::optional<double> celsius;

  // Whether a process that is missing from `processes` is known to hold no memory, and to be idle.
  bool lists_memory = false;
  bool lists_utilization = false;
  std::vector<ProcessReading> processes;  // each pid once

  bool late = false;  // it is blank, but the driver may yet answer in time
};

void to_json(Json& json, const Reading& reading);
void from_json(const Json& json, Reading& reading);

}  // namespace pinfold::device
