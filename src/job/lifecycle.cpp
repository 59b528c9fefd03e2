// The steps are in the other files of this folder.
#include "job/lifecycle.h"

#include <fcntl.h>
#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/file_lock.h"
#include "base/text.h"
#include "cgroup/counters.h"
#include "cgroup/freezer.h"
#include "cgroup/members.h"
#include "job/clear_out.h"
#include "job/compose.h"
#include "job/control.h"
#include "job/enclosure/enclosure.h"
#include "job/events.h"
#include "job/finish.h"
#include "job/grow.h"
#include "job/job_by_pid.h"
#include "job/listing.h"
#include "job/news.h"
#include "job/start.h"
#include "job/task.h"

namespace pinfold::job {
namespace {

// "slurm/42". The directories above may be spelt in several ways.
std::string last_two_names(const std::string& path) {
  return concat(base_name(parent_path(path)), '/', base_name(path));
}

bool matches(const ledger::Record& record, const JobKey& key) {
  if (record.origin) return record.origin->scheduler == key.scheduler;
  // A record without a user was made up for a lost one, and has no owner either.
  return !record.user || last_two_names(record.owner.path) == last_two_names(key.owner_path);
}

// A kill does not wait for a task that is slow to enter. It leaves its news before it looks for
// processes, and we look for news once ours are inside, so one of the two sees the other.
void kill_if_passed_by(Job& job, const TaskLeaf& task, const std::string& earlier_mark) {
  if (!task.leaf.exists() || job.record().grant.is_watched()) return;
  ledger::Progress news{Stage::running};
  read_news(job.tree, news);
  const bool is_over = news.timed_out || news.ended_by_oom || news.stage != Stage::running;
  if (!is_over && latest_kill_mark(job.tree) == earlier_mark) return;
  job.log_failure(cgroup::signal_members(task.leaf.tracker(), SIGKILL),
                  "cannot kill a task that entered too late");
}

}  // namespace

Task::Task(std::unique_ptr<TaskLeaf> leaf) : leaf_(std::move(leaf)) {}
Task::Task(Task&&) noexcept = default;
Task& Task::operator=(Task&&) noexcept = default;
Task::~Task() = default;

const TaskSetup& Task::setup() const {
  return leaf_->setup;
}

const std::string& Task::leaf_name() const {
  return leaf_->leaf_name;
}

Usage Task::counters() const {
  return cgroup::read_counters(leaf_->leaf);
}

Run::Run(Job job) : job_(std::make_unique<Job>(std::move(job))) {}
Run::Run(Run&&) noexcept = default;
Run& Run::operator=(Run&&) noexcept = default;
Run::~Run() = default;

Result<Run> Run::start(const Host& host, const Launch& launch) {
  // It is allocated first, so that no started job is lost for want of memory.
  Run run{Job()};
  *run.job_ = TRY(job::start(host, launch));
  return run;
}

Result<Run> Run::open(const Host& host, const JobId& id, const std::string& run_id) {
  return Run(TRY(Job::open(host, id, run_id)));
}

Result<Run> Run::open_own(const Host& host, const JobKey& key) {
  Run run = TRY(open(host, key.id));
  if (matches(run.job_->record(), key)) return run;
  return make_error(ErrorKind::gone, concat("job ", key.id, " was not started by ", key.scheduler));
}

Result<Run> Run::open_or_start(const Host& host, const JobKey& key,
                               const std::function<Result<Launch>()>& plan) {
  Fd file(::open(key.owner_path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!file) {
    const Error error = os_error("open", key.owner_path);
    return error.code == ENOENT ? error.with_kind(ErrorKind::gone) : error;
  }
  // The holder may itself be in the queue for the host's lock.
  const FileLock turn =
      TRY(FileLock::take(std::move(file), key.owner_path, {host.store().lock_wait.at_most}));
  auto run = open_own(host, key);
  if (!run.failed_as(ErrorKind::gone)) return run;
  return start(host, TRY(plan()));
}

Result<Task> Run::enter(const Entry& entry) {
  Task task(std::make_unique<TaskLeaf>());
  const std::string earlier_mark = latest_kill_mark(job_->tree);
  TRY(job::enter(*job_, entry, *task.leaf_));
  kill_if_passed_by(*job_, *task.leaf_, earlier_mark);
  return task;
}

Result<Task> Run::find_task(pid_t supervisor, const std::string& leaf_name) const {
  auto leaf = std::make_unique<TaskLeaf>(TaskLeaf{std::to_string(supervisor), leaf_name});
  TRY(enclosure_of(job_->record()).open_leaf(*job_, *leaf));
  return Task(std::move(leaf));
}

Result<report::Rogues> Run::leave(Task& task, const std::optional<Exit>& exit,
                                  Leftovers leftovers) {
  TaskLeaf& leaving = *task.leaf_;
  cgroup::ProcessList killed;
  std::optional<Lock> lock;
  if (leftovers == Leftovers::kill && leaving.leaf.exists() && !leaving.original_cgroups) {
    // After a failure, the Leave below tries again.
    killed = clear_leaf_unless_lock_is_free(*job_, leaving.leaf, lock).value_or({});
  }
  auto left = job::leave(*job_, leaving, exit, leftovers, std::move(lock));
  if (!left && left.error().code == ETIMEDOUT && exit && job_->tree.exists()) {
    job_->log_failure(post_exit(job_->tree, leaving.name, *exit), "cannot note how a task ended");
  }
  if (left && killed.count > 0) {
    left->count = killed.count;
    left->processes = std::move(killed.processes);
  }
  return left;
}

Ending Run::finish(Cause cause) {
  return job::finish(*job_, cause);
}

Ending Run::finish_after(Task& task, const Exit& exit) {
  const auto kill = [&] { begin_ending_without_lock(*job_, Cause::none, exit); };
  auto lock = job_->lock_to_finish(Job::Retries::yes, kill);
  if (!lock) return ending_without_lock(lock.error());
  note_end(*job_, *lock, *task.leaf_, exit);
  return job::finish(*job_, std::move(*lock), Cause::none);
}

void Run::log_failure(const Status& status, std::string_view what) const {
  job_->log_failure(status, what);
}

void Run::abandon() {
  job_->log_failure(job::abandon(*job_), "cannot undo its start");
}

report::Report Run::report_so_far() const {
  return compose_report(*job_, {});
}

report::Reason Run::reason_for(const Exit& exit, const Usage& usage) const {
  return report::verdict(
             {.exit = exit, .limit_exceeded = usage.limit_exceeded == true, .killed = was_killed()})
      .reason;
}

std::string Run::status_json() const {
  return encode(describe(*job_));
}

Status Run::note_unenforced(const std::string& limit) {
  const Lock lock = TRY(job_->lock_running());
  std::vector<std::string>& unenforced = job_->progress().unenforced;
  if (std::ranges::count(unenforced, limit) > 0) return {};
  unenforced.push_back(limit);
  return job_->save();
}

Status Run::note_kill() {
  if (was_killed()) return {};
  const std::optional<Lock> lock = TRY(job_->lock_running_if_free());
  job_->progress().killed = true;
  if (!lock) mark_kill(job_->tree);
  return job_->save_at_once(lock.has_value());
}

Status Run::note_cause(Outcome cause) {
  const std::optional<Lock> lock = TRY(job_->lock_running_if_free());
  note_first_cause(*job_, cause);
  return job_->save_at_once(lock.has_value());
}

Status Run::note_suspension(bool is_suspended) {
  const std::optional<Lock> lock = TRY(job_->lock_running_if_free());
  if (!job::note_suspension(*job_, is_suspended)) return {};
  return job_->save_at_once(lock.has_value());
}

Status Run::note_exit(const Exit& exit) {
  if (job_->progress().exit == exit) return {};
  const Lock lock = TRY(job_->lock_running());
  job_->progress().exit = exit;
  return job_->save();
}

Status Run::change_description(const std::function<void(Description&)>& change) {
  const Lock lock = TRY(job_->lock_running());
  Description description = job_->description();
  change(description);
  if (description == job_->description()) return {};
  job_->progress().description = std::move(description);
  return job_->save();
}

Status Run::suspend() {
  return job::suspend(*job_);
}

Status Run::resume() {
  return job::resume(*job_);
}

Status Run::send_signal(int signal) {
  return job::send_signal(*job_, signal);
}

Status Run::adopt(pid_t pid) {
  return job::adopt(*job_, pid);
}

Status Run::add_cpus(const CpuSet& cpus) {
  return grow(*job_, cpus);
}

TaskTotals Run::tasks() {
  const auto lock = job_->lock_running_if_free();
  const ledger::Progress& progress = job_->progress();
  return {lock ? progress.tasks.size() : 0, progress.usage.user_time, progress.usage.system_time};
}

bool Run::is_suspended() const {
  return cgroup::is_frozen(job_->tree);
}

bool Run::has_processes() const {
  return !cgroup::await_empty(job_->tree, {});
}

std::vector<pid_t> Run::processes() const {
  return cgroup::processes(job_->tree).value_or({});
}

const JobId& Run::id() const {
  return job_->record().id;
}

const std::string& Run::run_id() const {
  return job_->record().run_id;
}

const Grant& Run::grant() const {
  return job_->record().grant;
}

const Owner& Run::owner() const {
  return job_->record().owner;
}

Description Run::description() const {
  return job_->description();
}

std::optional<Timestamp> Run::started() const {
  return job_->record().started;
}

std::optional<Exit> Run::exit() const {
  return job_->progress().exit;
}

std::optional<std::string> Run::user() const {
  return job_->record().become_user ? job_->record().user : std::nullopt;
}

std::optional<uid_t> Run::uid() const {
  return job_->record().uid;
}

bool Run::has_own_cgroups() const {
  return enclosure_of(job_->record()).is_ours();
}

bool Run::was_killed() const {
  return job_->progress().killed;
}

bool Run::has_timed_out() const {
  return job_->progress().timed_out;
}

bool Run::was_ended_by_oom() const {
  return job_->progress().ended_by_oom;
}

bool Run::was_ended_for_idle_gpus() const {
  return job::was_ended_for_idle_gpus(*job_);
}

bool Run::wants_footer() const {
  return job_->record().footer;
}

bool Run::is_running() const {
  return job_->progress().stage == Stage::running;
}

std::map<std::string, std::string> Run::task_environment() const {
  return job::task_environment(*job_);
}

Result<std::vector<Run>> runs_of_user(const Host& host, uid_t uid) {
  std::vector<Run> runs;
  for (const ledger::Record& record : records_of(host, TRY(list_jobs(host)))) {
    if (record.uid != uid) continue;
    auto run = Run::open(host, record.id, record.run_id);
    if (!run.failed_as(ErrorKind::gone)) runs.push_back(TRY(std::move(run)));
  }
  return runs;
}

std::optional<JobId> job_holding(const Host& host, pid_t pid) {
  return job_of_process(host, pid);
}

}  // namespace pinfold::job
