// What one run has shown of the resources that it needs. All advice rests on this.
#pragma once

#include <algorithm>
#include <optional>

#include "report/read/whole.h"

namespace pinfold::accounting {

// A run shorter than this is mostly start-up.
inline constexpr Duration kShortRun = std::chrono::seconds(10);
// Beyond this, a doubled time would not fit a Duration.
inline constexpr Duration kLongestRun = std::chrono::hours(24 * 365 * 100);
inline constexpr double kNotableStall = 0.25;
inline constexpr double kIdleGpuPercent = 15;

// Grid Engine sets these on each process, where they also count memory that is only reserved.
[[nodiscard]] bool limits_address_space(const MemoryOption& option);

// It points into its Run.
class Evidence {
 public:
  explicit Evidence(const Run& run) : run_(run), whole_(whole_of(run)) {}

  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] const Whole& whole() const { return whole_; }

  // The host's report for which `measure` is highest.
  template <typename Measure>
  [[nodiscard]] const report::Report& highest(Measure measure) const {
    return *std::ranges::max_element(run_, {}, measure);
  }

  // Of the time in which the job ran there. Unset for a short run.
  [[nodiscard]] std::optional<double> part_of_run(const report::Report& report,
                                                  std::optional<Duration> span) const;
  [[nodiscard]] std::optional<double> busy_cpus(const report::Report& report) const;
  [[nodiscard]] double stalled(const report::Report& report, const Stall& stall) const;
  // Whether it waited for long on any host.
  [[nodiscard]] bool waited_for(Stall Usage::*stall) const;

  // And not because the host had no memory left.
  [[nodiscard]] bool ran_out_at_own_limit() const;
  // Of any host, without the site's margin.
  [[nodiscard]] Bytes largest_request() const;
  // False if it may need more than was measured.
  [[nodiscard]] bool shows_memory_need() const;
  // A step gets the memory of its own CPUs only, and one step may have needed it all.
  [[nodiscard]] bool has_smaller_steps() const;

  // A job that waited for CPUs has not shown how many it can keep busy.
  [[nodiscard]] bool shows_cpu_need() const;
  // Enough for any one host.
  [[nodiscard]] size_t cpus_needed() const;

  // For a run that has timed out: the limit that it had.
  [[nodiscard]] std::optional<Duration> time_reached() const;

  struct IdleCards {
    size_t unused = 0;
    size_t slow = 0;
  };
  [[nodiscard]] IdleCards idle_gpus() const;
  [[nodiscard]] bool left_processes() const;

 protected:
  const Run& run_;
  const Whole whole_;
};

}  // namespace pinfold::accounting
