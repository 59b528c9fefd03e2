// Gives one task its share of what the job has used on this host.
#pragma once

#include <optional>

#include "execd_plugin/gridengine/request.h"
#include "execd_plugin/gridengine/shepherd/charge_file.h"
#include "job/lifecycle.h"

namespace pinfold::gridengine {

class Accountant {
 public:
  Accountant(job::Run& run, const Spool& spool, const TaskSpec& spec)
      : run_(run), spool_(spool), spec_(spec) {}

  // Before the task leaves the job. No other task leaves until settle(), so that of several which
  // end together exactly one is the last.
  void take_turn();
  // What to change in `usage`. `own` is what the task's cgroup counted, and `ending` the job's
  // report if this task has ended it.
  [[nodiscard]] Variables settle(Variables usage, const Usage& own,
                                 const std::optional<report::Report>& ending,
                                 const Settings& settings);
  // After settle(): whether the job has had OOM kills here that no earlier task has seen.
  [[nodiscard]] bool found_new_oom_kills() const { return found_new_oom_kills_; }

 private:
  job::Run& run_;
  const Spool& spool_;
  const TaskSpec& spec_;
  std::optional<ChargeFile> file_;
  Charged charged_;
  bool found_new_oom_kills_ = false;
};

// For a task that is not the job's first on this host, since only then does the answer matter. The
// first such task asks the qmaster whether it adds up the lines. Callers take turns.
void learn_if_lines_are_summed(const Spool& job_directory, const TaskSpec& spec,
                               const std::string& bin_dir);

}  // namespace pinfold::gridengine
