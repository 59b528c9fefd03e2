#include "job/dead_jobs.h"

#include <algorithm>

#include "cgroup/kill.h"
#include "cgroup/note.h"
#include "job/monitor_process.h"
#include "job/orphan.h"
#include "job/recover.h"

namespace pinfold::job {
namespace {

// On the cgroup of a job whose processes have outlasted a kill. It spares later starts the job's
// journal, and names the state directory, of which several may share a root.
constexpr const char* kStuckNote = "stuck";

bool is_noted_as_stuck(const Host& host, const cgroup::Root& tracker, const JobId& id) {
  const auto tree = cgroup::Tree::open(tracker, to_string(id));
  return tree && tree->exists() &&
         cgroup::read_note(tree->tracker().directory, kStuckNote) == host.store().top.path() &&
         !cgroup::await_empty(*tree, {});
}

void add_if_dead(Job& job, DeadJobs& found) {
  const bool holds_grant = job.of_this_boot() && !job.progress().unbooked;
  if (holds_grant && found.bookings) found.bookings->add(job.record().grant);
  const Stage stage = job.progress().stage;
  if (stage == Stage::running && !is_orphaned(job)) {
    found.monitor_is_missing |= lacks_monitor(job);
    return;
  }
  // A watched job's processes are never killed, so they are not stuck.
  if (stage >= Stage::composed && !job.record().grant.is_watched() &&
      !cgroup::await_empty(job.tree, {})) {
    cgroup::write_note(job.tree.tracker().directory, kStuckNote, job.host->store().top.path());
    return;
  }
  const bool is_locked = !job.lock(ledger::Journal::Wait::no);
  if (stage == Stage::starting && is_locked && job.of_this_boot()) return;
  found.jobs.push_back({.id = job.record().id,
                        .grant = holds_grant ? std::optional(job.record().grant) : std::nullopt,
                        .is_slow = is_locked || may_be_slow_to_end(job),
                        .is_attended = is_locked || (stage > Stage::running && has_monitor(job))});
}

}  // namespace

Result<DeadJobs> find_dead_jobs(const Host& host, const cgroup::Root& root) {
  cgroup::Root tracker = root;
  tracker.hierarchies.resize(std::min<size_t>(tracker.hierarchies.size(), 1));
  DeadJobs found{.bookings = Bookings()};
  for (const JobId& id : TRY(list_jobs(host))) {
    if (is_noted_as_stuck(host, tracker, id)) {
      found.bookings.reset();
    } else if (auto job = Job::open(host, id)) {
      add_if_dead(*job, found);
    } else {
      found.bookings.reset();
      if (!job.failed_as(ErrorKind::gone)) log::if_failed(job, concat("reading job ", id));
    }
  }
  return found;
}

std::vector<JobId> jobs_in_the_way(std::vector<DeadJob> dead, Bookings bookings,
                                   const std::function<bool(const Bookings&)>& fits) {
  std::erase_if(dead, [](const DeadJob& job) { return !job.grant; });
  for (const DeadJob& job : dead) bookings.subtract(*job.grant);
  if (dead.empty() || !fits(bookings)) return {};
  // Each one stays if the request fits beside it, and the slow ones get the first chance.
  std::stable_partition(dead.begin(), dead.end(), std::mem_fn(&DeadJob::is_slow));
  std::vector<JobId> in_the_way;
  for (const DeadJob& job : dead) {
    bookings.add(*job.grant);
    if (fits(bookings)) continue;
    bookings.subtract(*job.grant);
    in_the_way.push_back(job.id);
  }
  return in_the_way;
}

}  // namespace pinfold::job
