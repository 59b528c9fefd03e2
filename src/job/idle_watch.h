// The site's policy for GPUs that a job holds and leaves idle. idle_clock.h decides, and this acts.
// It reads what the device helper has saved, and so never waits for a driver.
#pragma once

#include <optional>
#include <string>

#include "helper/process.h"
#include "job/idle_clock.h"
#include "job/job.h"

namespace pinfold::job {

class IdleWatch {
 public:
  explicit IdleWatch(Job& job) : job_(job) {}

  // Most jobs have no GPU or no such policy, and then poll() never has work.
  [[nodiscard]] bool applies() const;
  [[nodiscard]] bool is_due() const;
  void poll();

 private:
  [[nodiscard]] IdleLimits limits() const;
  [[nodiscard]] std::optional<Duration> idle_since_last_look();
  [[nodiscard]] Duration age() const;
  void warn();
  Status start_writing_warning(const std::string& finding);
  [[nodiscard]] bool is_writing_warning();
  Status end();
  Status kill_after_grace();

  Job& job_;
  Duration next_look_{};
  GpuTotals totals_;
  bool was_suspended_ = false;
  IdleClock clock_;
  Duration idle_since_{};                  // as age() counts
  std::optional<Duration> noted_since_;    // of the last idle time that was logged
  std::optional<helper::Process> writer_;  // of the last warning
  Duration writer_deadline_{};
};

}  // namespace pinfold::job
