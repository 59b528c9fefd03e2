// Feeds the History from a stream of readings, and shares it between threads. Jobs' own figures do
// not come from here, so nothing is lost to them while the agent is down.
#pragma once

#include <mutex>
#include <string>

#include "agent/history.h"
#include "config/config.h"
#include "job/host.h"
#include "resource/device.h"

namespace pinfold::agent {

class Recorder {
 public:
  // Follows the host's GPUs as they come, fail and change.
  [[noreturn]] void run(const Config& config);

  // The last round of readings, unless it is out of date.
  [[nodiscard]] std::vector<device::Reading> newest() const;
  [[nodiscard]] Period recall(const std::string& device, Duration period) const;

 private:
  Status follow(const job::Host& host, const std::vector<Device>& gpus);
  void add(const std::vector<device::Reading>& readings, const Occupancy& occupancy, Duration span);

  mutable std::mutex mutex_;
  History history_;
  std::vector<device::Reading> readings_;
  Duration newest_{};  // the uptime of the last reading
  Duration grace_{};   // how long that one stands for the present
};

}  // namespace pinfold::agent
