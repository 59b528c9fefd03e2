// A job's monitor samples it, and enforces its time limit (time_limit.h). It also ends it after an
// OOM kill or for idle GPUs, where that is asked for. It runs in the supervisor that owns the job,
// or else in a process of its own (monitor_process.h). Only its destructor waits for a disk.
#pragma once

#include <functional>
#include <optional>

#include "base/units.h"
#include "job/idle_watch.h"
#include "job/job.h"
#include "job/sampler_thread.h"
#include "sample/pace.h"

namespace pinfold::job {

class Monitor {
 public:
  // Neither an OOM kill nor idle GPUs end the job while `is_winding_down` says so.
  explicit Monitor(Job& job, std::function<bool()> is_winding_down = {});

  // The uptime at which poll() next has work.
  [[nodiscard]] Duration due() const;
  void poll();
  // Whether it has killed the job, so that a task which is still there is stuck.
  [[nodiscard]] bool has_killed() const { return has_killed_; }
  // Comes before Finish. No poll() may follow.
  void stop() { sampler_.stop(); }

 private:
  void apply_policies();
  void enforce_time_limit();

  Job& job_;
  SamplerThread sampler_;
  IdleWatch idle_gpus_;
  std::function<bool()> is_winding_down_;
  sample::Pace policy_pace_;
  Duration policies_due_;
  std::optional<Duration> deadline_;
  bool has_warned_ = false;
  bool has_killed_ = false;
};

}  // namespace pinfold::job
