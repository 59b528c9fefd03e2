#include "job/clear_out.h"

#include "job/compose.h"
#include "job/enclosure/enclosure.h"
#include "job/events.h"
#include "job/watch_mode.h"
#include "sample/reducers.h"
#include "sample/sources.h"

namespace pinfold::job {

void note_cause(Job& job, report::Cause cause) {
  const report::Circumstances known = report::with_cause(circumstances_of(job), cause);
  job.progress().timed_out = known.timed_out;
  job.progress().killed = known.killed;
  job.progress().lost = known.lost;
  if (const auto outcome = report::outcome_of(cause)) note_first_cause(job, *outcome);
}

Result<cgroup::KillResult> begin_ending(Job& job, bool has_lock) {
  job.progress().stage = Stage::ending;
  const bool is_empty = cgroup::await_empty(job.tree, {});
  job.log_failure(is_empty && has_lock ? job.save() : job.save_at_once(has_lock),
                  "cannot note that it is ending");
  if (!is_empty) enclosure_of(job.record()).await_supervisors(job);
  cgroup::KillResult killed;
  if (!is_empty && !cgroup::await_empty(job.tree, {})) {
    cgroup::wait_for_new_processes(job.tree);
    job.progress().usage = sample::with_peaks(job.progress().usage, sample::from_cgroup(job.tree));
    // A Finish that follows a crash would find nobody left to name.
    const auto note = [&](const cgroup::ProcessList& found) {
      if (job.progress().found.count > 0) return;
      job.progress().found = found;
      job.log_failure(job.save_at_once(has_lock), "cannot note its leftover processes");
    };
    killed = TRY(clear_out(job, job.host->config().kill_timeout, note));
  }
  killed.found = job.progress().found;
  return killed;
}

Result<cgroup::KillResult> clear_out(Job& job, Duration timeout, const cgroup::OnFound& on_found) {
  if (job.record().grant.is_watched()) return release_leftovers(job, on_found);
  return cgroup::kill_all(job.tree, timeout, on_found);
}

void begin_ending_without_lock(Job& job, report::Cause cause, const std::optional<Exit>& exit) {
  if (job.progress().stage != Stage::running || !job.tree.exists()) return;
  // There is nothing to kill, and the tasks' supervisors are waiting to say how those ended.
  if (!exit && job.progress().tasks.size() > 0 && cgroup::await_empty(job.tree, {})) return;
  job.progress().exit = report::combine_exits(job.progress().exit, exit);
  note_cause(job, cause);
  job.log_failure(begin_ending(job, false), "cannot kill it while its lock is held");
}

Result<cgroup::ProcessList> clear_leaf_unless_lock_is_free(Job& job, const cgroup::Tree& leaf,
                                                           std::optional<Lock>& lock) {
  if (!is_enforced(job.record()) || cgroup::await_empty(leaf, {})) return cgroup::ProcessList{};
  std::optional<Lock> at_once = TRY(job.lock_running_if_free());
  if (at_once) {
    lock.emplace(std::move(*at_once));
    return cgroup::ProcessList{};
  }
  cgroup::wait_for_new_processes(leaf);
  const cgroup::ProcessList found =
      TRY(cgroup::kill_all(leaf, job.host->config().kill_timeout)).found;
  job.progress().rogues.add(found);
  job.log_failure(job.save_at_once(false), "cannot note its leftover processes");
  return found;
}

}  // namespace pinfold::job
