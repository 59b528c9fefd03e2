// Finds out which programs a job is running, at a cost that does not grow with the job.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "job/job.h"
#include "sample/members.h"
#include "sample/pace.h"
#include "sample/sample.h"

namespace pinfold::job {

class ProgramWatch {
 public:
  // Adds the programs to `sample`. It reads only processes that have run, and takes them in turns.
  void look(Job& job, sample::Members& members, sample::Sample& sample);
  // These processes, and their CPU time so far, will be in no sample's gains.
  void take_as_counted(sample::Members& members);

 private:
  // A process as it was when it was last read.
  struct Seen {
    std::string name;
    Duration cpu_time{};
    Bytes held;
  };
  using ByName = std::map<std::string, Program>;

  // Whether the job's progress names the scheduler's own processes among these.
  bool knows_supervisors(Job& job, const sample::Members& members);
  // Returns whether the process had run, so that its status was read.
  bool visit(sample::Members& members, pid_t pid, ByName& programs);

  std::vector<pid_t> members_at_lock_;
  std::map<pid_t, Seen> seen_;
  sample::RateLimit wide_looks_;
  pid_t last_visited_ = 0;
};

}  // namespace pinfold::job
