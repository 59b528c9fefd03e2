// Tells a user who sits at one of the job's terminals why a program was "Killed". Her shell lives
// on, so the job's end would come much too late for that.
#pragma once

#include <cstdint>

#include "job/job.h"
#include "sample/members.h"

namespace pinfold::job {

class OomNotice {
 public:
  // Called at each sample for which the job has run, with its OOM kills so far. It never waits.
  void look(const Job& job, const sample::Members& members, uint64_t kills);

 private:
  uint64_t kills_seen_ = 0;
};

}  // namespace pinfold::job
