// The life cycle of a job. This is the only header of src/job that an adapter includes.
//
//     Run::start    places the request, books the grant, and builds the cgroups
//     Run::enter    puts a task in the job; nothing else does
//     Run::leave    notes how the task ended, and deals with what it left behind
//     Run::finish   kills what is left, stores the report, and releases the grant
//     recover       finishes the jobs whose owner has died
//
// Each step saves how far it got before it does what cannot be repeated, so that after a crash at
// any point recover() can complete or undo it. Each call takes the job's lock by itself. Callers
// tell errors apart by their ErrorKind.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "job/host.h"
#include "proc/account.h"
#include "report/report.h"
#include "report/verdict.h"
#include "resource/description.h"
#include "resource/origin.h"
#include "resource/owner.h"
#include "resource/request.h"
#include "scratch/view.h"

namespace pinfold::cgroup {
class Entrance;
}

namespace pinfold::job {

struct Job;
struct TaskLeaf;
using report::Cause;

// A job that is to start.
struct Launch {
  JobId id;
  Request request;
  std::optional<proc::Account> user;  // whom the tasks run as; the caller, if unset
  std::optional<Duration> time_limit;
  Owner owner;
  // Unset where the launcher has only a number for the job.
  std::optional<Origin> origin;
  // Set this unless the caller stays with the job and runs a Monitor for it.
  bool needs_monitor = false;
  // Where no cgroup is prepared for jobs, the caller may be moved into a new systemd scope.
  bool may_ask_systemd = false;
  // The cgroup that the scheduler has made for the job, as /proc/PID/cgroup spells it. Pinfold then
  // measures the job, and sets no limit.
  std::optional<std::string> scheduler_cgroup;
  JobSettings settings;  // the caller's, which overrule the site's
  // A directory that the scheduler has made for the job. A private /tmp gets one of the same name.
  std::string tmp_directory;
  // Unset where the user has asked for just the request and the time limit above.
  std::optional<Requested> requested;
};

// How an adapter knows one of its jobs from another launcher's job that has the same id.
struct JobKey {
  JobId id;
  std::string_view scheduler;  // as in the job's origin
  std::string owner_path;      // it decides for a job of release 0.1.0, which has no origin
};

// What must happen inside a task's processes.
struct TaskSetup {
  std::map<std::string, std::string> environment;
  std::optional<CpuSet> affinity;  // set where no cpuset binds the task
  std::string_view oom_score;      // empty to keep the inherited one
  scratch::View private_view;      // to be entered while the task is still root
  // For a supervisor that forks more processes later: each writes "0" to all of these files.
  std::vector<std::string> procs_files;
};

// A task that is to enter a job.
struct Entry {
  pid_t supervisor = getpid();  // waits for the task, and gives it its name
  std::string command;          // for the report
  std::optional<CpuSet> cpus;   // a part of the job's

  // The task's processes, if they are running already. They are moved in, unless the scheduler has
  // put them there. A caller that names itself is moved back by leave().
  std::vector<pid_t> processes;
  // Or else this starts them, while no Finish can pass them by. With neither, only the supervisor
  // is made known, so that it is not taken for a rogue in the scheduler's cgroups.
  std::function<Status(const TaskSetup&, cgroup::Entrance&)> spawn;

  // Set where the scheduler has put the processes in a cgroup beneath Launch::scheduler_cgroup. It
  // is the name of that cgroup.
  std::optional<std::string> scheduler_leaf;
  // What `spawn` starts is the scheduler's own shepherd, which must live to end the task.
  bool spawns_supervisor = false;

  // The processes are a login session. That is no task: nobody waits for it, and it never leaves.
  bool is_session = false;
};

// A task between enter() and leave(). It holds descriptors, all of which close on exec.
class Task {
 public:
  explicit Task(std::unique_ptr<TaskLeaf> leaf);
  Task(Task&&) noexcept;
  Task& operator=(Task&&) noexcept;
  ~Task();

  [[nodiscard]] const TaskSetup& setup() const;
  // The name of its cgroup beneath the job's, which Run::find_task() takes.
  [[nodiscard]] const std::string& leaf_name() const;
  // What the kernel has counted in that cgroup. It is unknown after leave().
  [[nodiscard]] Usage counters() const;

 private:
  friend class Run;
  std::unique_ptr<TaskLeaf> leaf_;
};

// What becomes of the processes that a task leaves behind.
enum class Leftovers {
  quarantine,  // they run on under the job's limits, until the job ends
  kill,        // they are rogues now; in a scheduler's cgroups it does the killing
};

struct TaskTotals {
  size_t running = 0;
  // Of the tasks that have left, as their supervisors reaped them.
  std::optional<Duration> user_time;
  std::optional<Duration> system_time;
};

struct Ending {
  std::optional<report::Report> report;  // unset if the job never ran, or was finished by another
  // Why the job is not gone yet: a report that could not be stored, for example. Stuck processes
  // alone are no trouble. In both cases the job's monitor completes the work once it can.
  std::optional<Error> trouble;
  bool gone = true;
};

// One run of a job that is live on this host. Its Host must outlive it.
class Run {
 public:
  // A failure leaves no cgroup, booking or report. Where a dead job is in the way, it is finished.
  static Result<Run> start(const Host& host, const Launch& launch);
  // The error is `gone` if there is no such job, or if `run_id` is given and is another run's.
  static Result<Run> open(const Host& host, const JobId& id, const std::string& run_id = {});
  // The same, and also `gone` if the job with this id is another launcher's.
  static Result<Run> open_own(const Host& host, const JobKey& key);
  // Calls `plan` only if the job must be started. Callers take turns, by a lock on the owner path.
  static Result<Run> open_or_start(const Host& host, const JobKey& key,
                                   const std::function<Result<Launch>()>& plan);

  Run(Run&&) noexcept;
  Run& operator=(Run&&) noexcept;
  ~Run();

  // The errors of a job that takes no task now are `suspended`, `over_limit` and `gone`.
  Result<Task> enter(const Entry& entry);
  // For a process that ends a task which another process has entered.
  Result<Task> find_task(pid_t supervisor, const std::string& leaf_name) const;
  // `exit` is unset for a task that never ran, or whose end says nothing of the job. Returns the
  // rogues. It can be repeated, and it succeeds if the job is gone.
  Result<report::Rogues> leave(Task& task, const std::optional<Exit>& exit,
                               Leftovers leftovers = Leftovers::quarantine);

  // Both can be repeated, after a crash too, and a run gets one report all the same.
  Ending finish(Cause cause = Cause::none);
  // For the task whose end is the job's end.
  Ending finish_after(Task& task, const Exit& exit);
  // Undoes the start of a job in which nothing has run. It gets no report. What cannot be undone
  // is logged, and left to recovery.
  void abandon();

  [[nodiscard]] report::Report report_so_far() const;
  // Why one task ended with `exit`, given what the job has used.
  [[nodiscard]] report::Reason reason_for(const Exit& exit, const Usage& usage) const;
  // The job's line of `pinfold ps --json`.
  [[nodiscard]] std::string status_json() const;

  // For the report: a limit that the job should have had is not in force.
  Status note_unenforced(const std::string& limit);
  // For the report: the scheduler is about to kill the job, so a SIGKILL is not the OOM killer's.
  Status note_kill();
  // For the report: why the scheduler is ending the job. The first cause counts.
  Status note_cause(Outcome cause);
  // For the report: the scheduler has stopped or continued the job in its own way.
  Status note_suspension(bool is_suspended);
  // For the report: the scheduler knows how the job as a whole has ended, whatever its tasks did.
  Status note_exit(const Exit& exit);
  // For the report and the live views: what the scheduler has said of the job since its start.
  Status change_description(const std::function<void(Description&)>& change);

  // Both can be repeated. A suspended job keeps its grant, and its time limit runs on.
  Status suspend();
  Status resume();
  // Signals every process. SIGKILL also waits for them to die. The job stays until finish().
  Status send_signal(int signal);
  // Moves a running process into the job, as no task. Its earlier children stay outside.
  Status adopt(pid_t pid);
  // Adds CPUs to a job that has its own, for a master that assigns them one task at a time. They
  // may overlap other jobs'. The tasks that are running keep the CPUs that they have.
  Status add_cpus(const CpuSet& cpus);

  // No task is running in a job whose end has begun.
  [[nodiscard]] TaskTotals tasks();
  [[nodiscard]] bool is_suspended() const;
  [[nodiscard]] bool has_processes() const;
  [[nodiscard]] std::vector<pid_t> processes() const;

  // These are as they were at the last call that took the job's lock.
  [[nodiscard]] const JobId& id() const;
  [[nodiscard]] const std::string& run_id() const;
  [[nodiscard]] const Grant& grant() const;
  [[nodiscard]] const Owner& owner() const;
  [[nodiscard]] Description description() const;
  [[nodiscard]] std::optional<Timestamp> started() const;
  // Of the first task that failed, or else of the last.
  [[nodiscard]] std::optional<Exit> exit() const;
  // Whom the tasks run as, if the launch said so.
  [[nodiscard]] std::optional<std::string> user() const;
  [[nodiscard]] std::optional<uid_t> uid() const;  // of the job's user
  [[nodiscard]] bool has_own_cgroups() const;
  [[nodiscard]] bool was_killed() const;
  [[nodiscard]] bool has_timed_out() const;
  // Whether an OOM kill has ended the whole job, as `oom_kills` can ask.
  [[nodiscard]] bool was_ended_by_oom() const;
  [[nodiscard]] bool was_ended_for_idle_gpus() const;
  [[nodiscard]] bool wants_footer() const;  // as the site's settings say
  [[nodiscard]] bool is_running() const;    // its start is complete, and its end has not begun
  // As in each TaskSetup, for a supervisor that needs it before enter().
  [[nodiscard]] std::map<std::string, std::string> task_environment() const;

  // Logs `what` with the job's id, unless `status` is a success or only says that the job is gone.
  void log_failure(const Status& status, std::string_view what) const;

  // For the core's own monitor and probe. No adapter calls it.
  [[nodiscard]] Job& internals() { return *job_; }

 private:
  explicit Run(Job job);

  std::unique_ptr<Job> job_;
};

// The jobs of one user that this boot has started.
Result<std::vector<Run>> runs_of_user(const Host& host, uid_t uid);
// Unset for a process that is in no job.
[[nodiscard]] std::optional<JobId> job_holding(const Host& host, pid_t pid);

// A host that a job had from `since` until now, and on which it never started.
struct UnusedHost {
  JobId id;
  proc::Account user;
  Description description;
  Timestamp since;
  std::optional<unsigned> cpus;
  Grant grant;  // its memory and devices
};

// Stores and delivers a report all the same, so that the whole allocation is accounted for.
Result<report::Report> report_unused(const Host& host, const UnusedHost& unused, Cause cause,
                                     const std::optional<Exit>& exit);

// The cause with which a job is finished once this owner is gone.
[[nodiscard]] Cause cause_of_orphan(const Owner& owner);

struct Recovery {
  unsigned kept = 0;
  std::vector<JobId> lost;     // finished now, because the owner was dead
  std::vector<JobId> cleared;  // a start or a finish that was left half done, and is now complete
  std::vector<JobId> stuck;    // reported, but still holding processes and so their grant
  std::vector<Error> troubles;
};

// Repairs the ledger, finishes the jobs whose owner has died, and keeps the live ones. It removes
// nothing that it is unsure of, and trouble with one job does not stop it.
Result<Recovery> recover(const Host& host);
// The same for a caller that has nobody to tell, so it logs what it did and what failed.
void recover_and_log(const Host& host);

}  // namespace pinfold::job
