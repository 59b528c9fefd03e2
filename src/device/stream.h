// Readings of all the host's GPUs and processes, at a steady pace, from a pinfold-devices.
#pragma once

#include <string>
#include <vector>

#include "device/driver_helper.h"
#include "device/reading.h"
#include "device/settings.h"
#include "helper/caller.h"
#include "resource/device.h"

namespace pinfold::device {

class Stream {
 public:
  // This and next() fail with ECANCELED while the GPUs are released. The stream must then go.
  static Result<Stream> start(const Settings& settings, const std::string& state_dir,
                              const std::vector<Device>& devices, Duration interval);
  // Waits for the next round: EAGAIN if the uptime reaches `deadline` first. Other errors mean
  // that the driver has killed or stopped the helper.
  Result<std::vector<Reading>> next(Duration deadline = Duration::max());

 private:
  Stream(helper::Process process, std::string state_dir, Duration timeout)
      : process_(std::move(process)), state_dir_(std::move(state_dir)), timeout_(timeout) {}

  helper::Process process_;
  std::string state_dir_;
  Duration timeout_;
  Duration last_ = uptime();  // of the last round
};

// What stands for a round that `failure` prevented.
[[nodiscard]] std::vector<Reading> failed_readings(const std::vector<Device>& devices,
                                                   const Error& failure);

// The helper's side, given the argument that Stream started it with.
Status stream_readings(const helper::Caller& caller, const std::string& argument);

}  // namespace pinfold::device
