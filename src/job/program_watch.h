// Finds out which programs a job is running, at a cost that does not grow with the job.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "job/pid_map.h"
#include "sample/sample.h"

namespace pinfold::job {

class ProgramWatch {
 public:
  // Adds the programs to `sample`. It reads only processes that have run, and takes them in turns.
  void look(const Job& job, const PidMap& members, sample::Sample& sample);
  // These processes, and their CPU time so far, will be in no sample's gains.
  void take_as_counted(const PidMap& members);

 private:
  // A process as it was when it was last read.
  struct Seen {
    std::string name;
    Duration cpu_time{};
    Bytes held;
  };
  using ByName = std::map<std::string, Program>;

  // Returns whether the process had run, so that its status was read.
  bool visit(pid_t pid, ByName& programs);

  std::map<pid_t, Seen> seen_;
  pid_t last_visited_ = 0;
};

}  // namespace pinfold::job
