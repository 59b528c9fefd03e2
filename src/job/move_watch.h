// Notices when other software moves a job's processes out of its cgroups, and so out of its limits.
//
// The kernel sends no event for that. So each sample looks at one lasting process of the job. While
// the job is busy, some samples also look at one more, each in its turn, and at some of its
// children.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

#include "base/directory.h"
#include "base/result.h"
#include "job/job.h"
#include "sample/members.h"
#include "sample/pace.h"

namespace pinfold::job {

class MoveWatch {
 public:
  explicit MoveWatch(Job& job) : job_(job) {}

  // Saves what it finds in the job's journal. `members` may be a little out of date.
  Status look(const sample::Members& members, bool has_run);

 private:
  // Held open, so that it is never taken for a later process with the same pid.
  struct Process {
    pid_t pid;
    Directory directory;
  };
  enum class Seen { gone, inside, outside };
  // A listed process is not known to belong to the job: it may be a supervisor that has just left.
  enum class Belongs : bool { perhaps, certainly };

  static std::optional<Process> open(pid_t pid);
  Seen examine(const Process& process, Belongs belongs);
  void visit_next(const sample::Members& members);

  Job& job_;
  std::optional<Process> lasting_;
  sample::RateLimit visits_;
  pid_t last_visited_ = 0;
  std::set<std::string> found_;  // controllers
};

}  // namespace pinfold::job
