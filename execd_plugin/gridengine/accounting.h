// From a task's end to Grid Engine's words: its `failed` code, and its `usage` file, which becomes
// its line in the accounting file. Nothing here has effects.
#pragma once

#include <optional>
#include <string>

#include "base/units.h"
#include "execd_plugin/gridengine/failure.h"
#include "execd_plugin/gridengine/job_files.h"
#include "resource/exit.h"

namespace pinfold::gridengine {

// What sge_shepherd left behind.
struct ShepherdFiles {
  Exit own;
  bool forked = false;               // it came as far as starting a procedure or the job
  bool began_job = false;            // the job itself
  std::optional<std::string> usage;  // once the job has ended, unless `exit_status` was written
  // From the first fork on, these two files can be written by the job's user.
  std::string exit_status;
  std::string error;

  // The job's own end, as far as it is known.
  [[nodiscard]] Exit job_exit() const;
};

struct FailCode {
  Failed failed = Failed::no;
  std::string reason;  // one line
};

// Believes a code that disables a queue only where no user could have forged it, or where the site
// has a procedure that can fail so. `overrun` says what happened at the memory limit, if anything.
[[nodiscard]] FailCode fail_code_of(const JobConfig& config, const ShepherdFiles& files,
                                    bool out_of_memory, const std::string& overrun);

// The task's `usage` file. Where sge_shepherd wrote none, because it was killed or the job kept it
// from doing so, this is one without figures. Unset for a job that never began.
[[nodiscard]] std::optional<std::string> usage_file(const JobConfig& config,
                                                    const ShepherdFiles& files, Timestamp start,
                                                    Timestamp end);

}  // namespace pinfold::gridengine
