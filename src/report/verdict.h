// Why a job ended. These rules are pure, and no other code decides any part of it.
#pragma once

#include <cstddef>
#include <optional>

#include "report/report.h"
#include "resource/exit.h"

namespace pinfold::report {

// What is known of a job at its end.
struct Circumstances {
  std::optional<Exit> exit;     // of the first task that failed, or else of the last
  bool limit_exceeded = false;  // the job's own memory limit made the kernel kill a process
  bool timed_out = false;
  bool killed = false;  // on request, as by a scheduler's delete
  bool lost = false;
  bool ended_by_oom = false;     // the rest of the job was killed after an OOM kill
  size_t open_tasks = 0;         // that have entered the job and not left it
  bool found_processes = false;  // some were alive when Finish began
};

// What the one who finishes a job knows of the reason.
enum class Cause {
  none,        // its launcher is done with it
  ended,       // its scheduler says that it is over
  cancelled,   // the same, because someone has cancelled or preempted it
  time_limit,  // the same, because it reached the scheduler's time limit
  host_lost,   // the same, because another of its hosts has failed
  given_up,    // its scheduler has removed the owner path, and has said nothing
  lost,        // its owner process has died, or the host has rebooted, or a later run has come
};

// The circumstances, with what `cause` adds to them.
[[nodiscard]] Circumstances with_cause(Circumstances circumstances, Cause cause);

// Unset where the job's own end decides.
[[nodiscard]] std::optional<Outcome> outcome_of(Cause cause);

// For a job without such a cause, and for a report of release 0.1.0.
[[nodiscard]] Outcome outcome_by_end(Reason reason, bool has_failure_code, bool had_oom_kill);

struct Verdict {
  Exit exit;
  Reason reason = Reason::exited;

  friend bool operator==(const Verdict&, const Verdict&) = default;
};

// A job is `oom` only if its task died as the OOM killer's victims do, by SIGKILL or with a shell's
// 137, at its own limit, and nobody had asked for its death. Or else, if such a kill was made to
// end the whole job.
[[nodiscard]] Verdict verdict(const Circumstances& circumstances);

// The exit that stands for a job, once another of its tasks has ended with `later`.
[[nodiscard]] std::optional<Exit> combine_exits(const std::optional<Exit>& so_far,
                                                const std::optional<Exit>& later);

}  // namespace pinfold::report
