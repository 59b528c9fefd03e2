// Samples the figures that the kernel keeps no peak of, records the timeline, notices hotplug and
// moved processes, updates the pid map and runs the device helper. For a job without GPUs that has
// not run since the last sample, that mostly means reading three files. It never waits for the
// job's lock: what it cannot save at once, it saves at a later sample.
#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "base/units.h"
#include "cgroup/counters.h"
#include "cgroup/files.h"
#include "cgroup/watch.h"
#include "job/device_watch.h"
#include "job/job.h"
#include "job/move_watch.h"
#include "job/need_watch.h"
#include "job/oom_notice.h"
#include "job/pid_map.h"
#include "job/recording.h"
#include "sample/members.h"
#include "sample/pace.h"
#include "sample/sample.h"

namespace pinfold::job {

class Sampler {
 public:
  explicit Sampler(Job& job);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  // Tries once more to save the peaks that the last sample could not.
  ~Sampler();

  // The uptime at which the next sample is due.
  [[nodiscard]] Duration due() const { return due_; }
  // Saves new peaks in the job's journal. A failure is logged, and loses only that sample.
  void sample();

 private:
  [[nodiscard]] std::optional<double> busy_cpus(const sample::Sample& latest);
  void add_totals(sample::Sample& latest, bool has_run);
  void note_peaks(const sample::Sample& latest);
  Status save_peaks();
  Status check_cpus();
  // A lasting fault would otherwise be logged at each sample. `step` is a literal.
  void log_once(const Status& outcome, std::string_view step);

  Job& job_;
  sample::Pace pace_;
  Duration due_;
  cgroup::Files files_;  // opened at the first sample, which most very short jobs end before
  cgroup::ChangeProbe probe_;
  cgroup::OomKillCounter oom_kills_;
  sample::Members members_;
  struct Peaks {
    Usage usage;
    sample::Need need;
  };
  std::optional<Peaks> unsaved_;
  std::optional<Duration> cpu_time_;  // as it was at `counted_at_`
  Duration counted_at_{};
  bool displaced_ = false;
  PidMapFile pid_map_;
  DeviceWatch devices_;
  MoveWatch moves_;
  NeedWatch need_;
  Recorder recorder_;
  Usage last_totals_;  // as they were at `totals_at_`
  Duration totals_at_{};
  OomNotice oom_notice_;
  std::set<std::pair<std::string_view, int>> logged_;  // steps and error codes
};

}  // namespace pinfold::job
