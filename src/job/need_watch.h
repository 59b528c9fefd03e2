// Follows how much memory a job needs, and says when that is worth saving.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>

#include "cgroup/files.h"
#include "job/job.h"
#include "report/report.h"
#include "sample/members.h"
#include "sample/need.h"

namespace pinfold::job {

class NeedWatch {
 public:
  // Adds the job's memory to `sample`, and the sizes of a few of its processes.
  void look(const cgroup::Files& job, sample::Members& members, sample::Sample& sample);

  // Both are for the sample of the last look().
  [[nodiscard]] sample::Need next(sample::Need saved, const sample::Sample& sample) const;
  // Finish goes on from the saved reading, so that must not grow too old.
  [[nodiscard]] bool is_worth_saving(const sample::Need& saved, const sample::Sample& sample) const;

 private:
  // A process as it was at its last visit. One that is new counts as visited in the look before.
  struct Visit {
    uint64_t look = 0;
    std::optional<Bytes> anonymous;
    Bytes mapped;
  };

  void visit(sample::Members& members, pid_t pid, sample::Sample& sample);
  [[nodiscard]] std::optional<Bytes> recent_anonymous(pid_t pid) const;

  std::optional<cgroup::MemoryReading> before_;
  std::optional<cgroup::MemoryReading> latest_;
  std::map<pid_t, Visit> visits_;
  uint64_t looks_ = 0;
  pid_t last_visited_ = 0;
};

// Sets the need in a report that has its usage and its wall time.
void add_need(const Job& job, report::Report& report);

}  // namespace pinfold::job
