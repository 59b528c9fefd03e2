#include "job/task.h"

#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/text.h"
#include "cgroup/counters.h"
#include "cgroup/rules_daemon.h"
#include "job/enclosure/enclosure.h"
#include "job/events.h"
#include "job/oom_end.h"
#include "proc/oom_score.h"

namespace pinfold::job {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLongestCommand = 1024;

// Of the children that this process has reaped so far.
CpuTimes reaped_times() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const auto span = [](timeval time) { return time.tv_sec * 1s + time.tv_usec * 1us; };
  return {span(usage.ru_utime), span(usage.ru_stime)};
}

std::string_view oom_score_for(const Job& job) {
  const Grant& grant = job.record().grant;
  if (grant.job_class == JobClass::reclaimed && !grant.is_watched()) return "1000";
  return proc::oom_score_for_others();
}

Result<cgroup::OriginalCgroups> cgroups_to_return_to(const Job& job) {
  const cgroup::Root& root = job.record().root;
  const auto id = job_of_caller(root);
  if (!id) return cgroup::OriginalCgroups::of_caller(root);
  return Error{concat("this process is inside job ", *id, " already"),
               "give each task a shepherd of its own", EBUSY, ErrorKind::bad_request};
}

// A failure changes nothing.
Status admit(Job& job, const Entry& entry, TaskLeaf& task) {
  ledger::Progress& progress = job.progress();
  if (progress.ended_by_oom) {
    return Error{concat("job ", job.record().id, " was ended by an OOM kill"),
                 "start it again with more memory", ENOMEM, ErrorKind::over_limit};
  }
  if (was_ended_for_idle_gpus(job)) {
    return Error{concat("job ", job.record().id, " was ended for leaving its GPUs idle"),
                 "start it again", ETIME, ErrorKind::over_limit};
  }
  const ledger::Progress before = progress;
  Status admitted = enclosure_of(job.record()).admit(job, entry, task);
  if (entry.is_session) {
    progress.left_processes = true;
  } else if (admitted && (entry.spawn || !entry.processes.empty())) {
    progress.tasks.names.insert(task.name);
    if (!progress.command) progress.command = printable(entry.command, kLongestCommand);
  }
  if (admitted) admitted = job.save();
  if (admitted) return {};
  progress = before;
  if (entry.is_session) return admitted;
  job.log_failure(task.leaf.remove(uptime()), "cannot remove a task's cgroup");
  return admitted;
}

}  // namespace

Status enter(Job& job, const Entry& entry, TaskLeaf& task) {
  task.name = std::to_string(entry.supervisor);
  if (std::ranges::count(entry.processes, getpid()) > 0) {
    task.original_cgroups = TRY(cgroups_to_return_to(job));
  }
  if (entry.is_session || enclosure_of(job.record()).is_ours()) {
    // The supervisor's children inherit that. The job's report will say if it did not hold.
    std::vector<pid_t> pids = entry.processes;
    pids.push_back(entry.supervisor);
    job.log_failure(cgroup::exempt_from_rules(pids), "cgrulesengd may move its task");
  }
  // The lock is kept until the processes are inside, so that no Finish can pass them by.
  Lock lock = TRY(job.lock_running());
  task.setup = {.environment = task_environment(job),
                .oom_score = oom_score_for(job),
                .private_view = job.record().private_areas.view()};
  TRY(admit(job, entry, task));
  if (entry.supervisor == getpid()) task.reaped_before = reaped_times();

  Status placed = enclosure_of(job.record()).place(job, entry, task);
  lock.release();
  if (!placed && !entry.is_session) {
    job.log_failure(leave(job, task, std::nullopt, Leftovers::quarantine),
                    "cannot undo a task that did not start");
  }
  return placed;
}

bool note_end(Job& job, const Lock& /*lock*/, TaskLeaf& task, const std::optional<Exit>& exit) {
  ledger::Progress& progress = job.progress();
  // Even for a task that the job does not list: a damaged journal may have forgotten it.
  progress.exit = report::combine_exits(progress.exit, exit);
  const bool was_inside = !std::exchange(task.has_left, true) && progress.tasks.remove(task.name);

  Usage& usage = progress.usage;
  if (task.reaped_before) {
    const CpuTimes now = reaped_times();
    const CpuTimes before = *std::exchange(task.reaped_before, now);
    usage.user_time = usage.user_time.value_or(0s) + (now.user - before.user);
    usage.system_time = usage.system_time.value_or(0s) + (now.system - before.system);
  } else {
    progress.left_processes = true;
  }
  // A "no" speaks only of the kills so far: what the task left may overrun with nobody listening.
  const std::optional<bool> ran_out = std::exchange(task.oom_watch, {}).own_limit_ran_out();
  if (ran_out == true || (ran_out == false && cgroup::unsummed_oom_kills(job.tree) > 0)) {
    usage.limit_exceeded = std::max(usage.limit_exceeded, ran_out);
  }
  return was_inside;
}

Result<report::Rogues> leave(Job& job, TaskLeaf& task, const std::optional<Exit>& exit,
                             Leftovers leftovers, std::optional<Lock> held) {
  // This comes first, or the supervisor would put itself in quarantine.
  if (task.original_cgroups) TRY(task.original_cgroups->go_back());
  const auto lock = held ? Result<Lock>(std::move(*held)) : job.lock_running();
  if (lock.failed_as(ErrorKind::gone)) return report::Rogues{};
  if (!lock) return lock.error();
  const bool was_inside = note_end(job, *lock, task, exit);
  // A supervisor that owns the job does this itself, and knows better when to spare it.
  if (job.record().monitored)
    job.log_failure(end_for_oom(job, *lock), "cannot end it after an OOM kill");
  // In a job of release 0.1.0 the tasks have no names, so a repeat cannot be told.
  const bool is_repeat = !was_inside && job.record().origin;
  return enclosure_of(job.record()).release(job, task, leftovers, is_repeat);
}

void save_oom_kills(Job& job, const cgroup::Tree& leaf) {
  std::optional<uint64_t>& saved = job.progress().usage.oom_kills;
  if (const uint64_t kills = cgroup::unsummed_oom_kills(leaf)) saved = saved.value_or(0) + kills;
}

Variables task_environment(const Job& job) {
  Variables variables = job.progress().environment;
  variables["PINFOLD_JOB"] = to_string(job.record().id);
  return variables;
}

}  // namespace pinfold::job
