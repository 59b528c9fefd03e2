#include "job/watch_mode.h"

#include "cgroup/counters.h"
#include "cgroup/leaf.h"
#include "job/enclosure/enclosure.h"
#include "report/watch.h"

namespace pinfold::job {

Result<cgroup::KillResult> release_leftovers(Job& job, const cgroup::OnFound& on_found) {
  if (cgroup::await_empty(job.tree, {})) return cgroup::KillResult{};
  cgroup::KillResult result{TRY(cgroup::list_processes(job.tree, {}))};
  if (on_found) on_found(result.found);
  if (enclosure_of(job.record()).is_ours() &&
      !TRY(cgroup::release_processes(job.tree, job.record().root))) {
    result.stuck = TRY(cgroup::list_processes(job.tree, {}));
  }
  return result;
}

bool leaves_processes_inside(const Job& job) {
  return job.record().grant.is_watched() && !enclosure_of(job.record()).is_ours() &&
         !cgroup::await_empty(job.tree, {});
}

report::Watch watch_result(const Job& job, const report::Report& report) {
  const ledger::Record& record = job.record();
  const bool is_ours = enclosure_of(record).is_ours();
  const Gauges now = cgroup::read_gauges(job.tree);
  report::Watched known{
      .limits_are_ours = is_ours,
      .was_refused = !record.refusal.empty(),
      .left_processes = (is_ours ? report.rogues.count : job.progress().found.count) > 0,
      .time_limit = record.time_limit};
  if (now.memory && now.held) known.page_cache = *now.memory - *now.held;
  return {report::effects_of_enforcing(report, known), record.refusal};
}

}  // namespace pinfold::job
