// The shepherd: the supervisor of one task. It stays outside the job's cgroup, and so outlives the
// job's OOM, its freezing and its killing.
#pragma once

#include <optional>

#include "job/lifecycle.h"
#include "shepherd/signals.h"
#include "shepherd/spawn.h"

namespace pinfold::shepherd {

struct Outcome {
  Exit exit;
  bool timed_out = false;
  std::optional<Error> exec_failure;
  job::Ending ending;   // of the job; for a task that only joined, just the trouble in leaving
  Usage counters = {};  // of the task's own cgroup, for a task that only joined and has hooks
  bool wants_footer = false;

  // The task's as a shell gives it, or 124 at the time limit.
  [[nodiscard]] int exit_status() const { return timed_out ? 124 : exit.shell_status(); }
};

// These take over the process's signals and children for good. An error means that nothing ran.

// A whole job of one task, with this process as its owner and its monitor.
Result<Outcome> run_job(const job::Host& host, job::Launch launch, const Task& task);
// The same from after Start, for an owner who made `signals` before that.
Result<Outcome> lead_job(job::Run& run, const Task& task, const Signals& signals);
// One task of a job that goes on afterwards.
Result<Outcome> run_task(job::Run& run, const Task& task, const Signals& signals = Signals());

}  // namespace pinfold::shepherd
