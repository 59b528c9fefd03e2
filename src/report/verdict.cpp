#include "report/verdict.h"

#include <csignal>

namespace pinfold::report {
namespace {

// A task whose supervisor has not spoken was cut short: by this Finish, or by a kill just before.
// Only a kill spoils another task's success, since a launcher's helper tasks often outlast the job.
bool was_cut_short(const Circumstances& known) {
  if (known.open_tasks == 0 || known.lost) return false;
  if (!known.exit) return known.killed || known.found_processes;
  return known.killed && known.exit->succeeded();
}

}  // namespace

Circumstances with_cause(Circumstances known, Cause cause) {
  known.killed |= cause == Cause::cancelled;
  known.timed_out |= cause == Cause::time_limit;
  switch (cause) {
    case Cause::none:
    // The SIGKILL that follows a time limit can also hit the one who was to tell of the task's end.
    case Cause::time_limit:
      break;
    case Cause::ended:
    case Cause::cancelled:
    case Cause::host_lost:
      // A scheduler's supervisor that lives always tells how its task ended.
      known.lost |= known.open_tasks > 0 && !known.exit;
      break;
    case Cause::given_up:
      known.lost |= known.open_tasks > 0 || !known.exit;
      break;
    case Cause::lost:
      known.lost = true;
      break;
  }
  return known;
}

std::optional<Outcome> outcome_of(Cause cause) {
  if (cause == Cause::cancelled) return Outcome::cancelled;
  if (cause == Cause::time_limit) return Outcome::timeout;
  if (cause == Cause::host_lost) return Outcome::lost;
  return std::nullopt;
}

Outcome outcome_by_end(Reason reason, bool has_failure_code, bool had_oom_kill) {
  if (had_oom_kill || reason == Reason::oom) return Outcome::oom;
  if (reason == Reason::timeout) return Outcome::timeout;
  if (reason == Reason::lost) return Outcome::lost;
  return reason == Reason::signaled || has_failure_code ? Outcome::failed : Outcome::ok;
}

Verdict verdict(const Circumstances& known) {
  const bool cut_short = was_cut_short(known);
  const Exit exit = cut_short ? Exit{.signal = SIGKILL} : known.exit.value_or(Exit{});
  if (known.lost) return {exit, Reason::lost};
  if (known.ended_by_oom && known.limit_exceeded) return {exit, Reason::oom};
  if (known.timed_out) return {exit, Reason::timeout};
  const bool unasked_sigkill = exit.shell_status() == 128 + SIGKILL && !known.killed && !cut_short;
  if (known.limit_exceeded && unasked_sigkill) return {exit, Reason::oom};
  return {exit, exit.signal ? Reason::signaled : Reason::exited};
}

std::optional<Exit> combine_exits(const std::optional<Exit>& so_far,
                                  const std::optional<Exit>& later) {
  return later && (!so_far || so_far->succeeded()) ? later : so_far;
}

}  // namespace pinfold::report
