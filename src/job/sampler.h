// Takes the figures that the kernel keeps no peak of, notices hotplug, and tends the pid map and
// the device helper. For a job that has not run since the last sample, that costs two reads.
#pragma once

#include <optional>

#include "base/units.h"
#include "cgroup/watch.h"
#include "job/device_watch.h"
#include "job/job.h"
#include "job/pid_map.h"
#include "sample/pace.h"

namespace pinfold::job {

class Sampler {
 public:
  explicit Sampler(Job& job);

  // The uptime at which the next sample is due.
  [[nodiscard]] Duration due() const { return due_; }
  // Saves new peaks in the job's journal. A failure costs that sample alone.
  void sample();

 private:
  void sample_gauges();
  void check_cpus();

  Job& job_;
  sample::Pace pace_;
  Duration due_;
  // Opened at the first sample, which most very short jobs do not live to see.
  std::optional<cgroup::ChangeProbe> activity_;
  std::optional<cgroup::ChangeProbe> cpus_;
  bool displaced_ = false;
  PidMapFile pids_;
  DeviceWatch devices_;
};

}  // namespace pinfold::job
