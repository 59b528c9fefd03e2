// The sampling of a job's GPUs, which is done by a pinfold-devices of its own.
//
// A job that was granted a GPU has that helper all along, and gets another if the driver kills it.
// Any other job on a host with GPUs is fenced from them, but may have been handed an open file, so
// it is looked at now and then, and the helper stays only if it finds the job on a card. No job
// has one while an admin has released the GPUs.
#pragma once

#include <optional>
#include <string>

#include "device/driver_helper.h"
#include "helper/caller.h"
#include "job/job.h"
#include "sample/members.h"

namespace pinfold::job {

// The monitor's side. It never waits for the helper, which ends with it.
class DeviceWatch {
 public:
  explicit DeviceWatch(Job& job);

  // At each sample. `has_run` says whether the job has since the one before.
  void poll(bool has_run, const sample::Members& members);

 private:
  void listen();
  [[nodiscard]] bool is_worth_a_look(const sample::Members& members);
  Status start_helper();

  Job& job_;
  std::optional<helper::Process> helper_;
  bool uses_gpus_;  // as far as is known
  bool crashed_ = false;
  bool has_run_ = false;  // since the last look
  Duration pause_;        // between the next look and the one after it
  Duration next_look_;
};

// The helper's side, given the argument that DeviceWatch started it with. It never takes the job's
// lock, which a process that is stuck in a driver could not give back.
Status watch_devices(const helper::Caller& caller, const std::string& settings);

}  // namespace pinfold::job
