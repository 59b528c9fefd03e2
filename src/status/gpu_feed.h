// Readings of the host's GPUs for a command, which must not depend on the agent being up.
#pragma once

#include <optional>
#include <vector>

#include "config/config.h"
#include "device/stream.h"

namespace pinfold::status {

class GpuFeed {
 public:
  GpuFeed(const Config& config, Duration interval) : config_(config), interval_(interval) {}

  // Waits for at most `timeout`, and only while there are none. A driver's failure is each
  // card's health note.
  [[nodiscard]] std::vector<device::Reading> newest(Duration timeout);

 private:
  Status read_newest(Duration timeout);

  const Config& config_;
  Duration interval_;
  std::vector<Device> gpus_;
  std::optional<device::Stream> stream_;
  std::vector<device::Reading> readings_;
};

// One round, in which each card has either answered or had all of driver_timeout to.
[[nodiscard]] std::vector<device::Reading> read_gpus_once(const Config& config);

}  // namespace pinfold::status
