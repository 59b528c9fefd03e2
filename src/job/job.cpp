#include "job/job.h"

#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "cgroup/note.h"
#include "job/enclosure/enclosure.h"
#include "job/news.h"
#include "ledger/ledger.h"

namespace pinfold::job {
namespace {

constexpr const char* kParkedNote = "progress";

// A holder that is at work is nearly always done by then.
constexpr Duration kShortLockWait = std::chrono::milliseconds(300);

void take_up_notes(Job& job) {
  job.parked = false;
  if (!job.tree.exists()) return;
  if (const auto note = cgroup::read_note(job.tree.tracker().directory, kParkedNote)) {
    job.parked = true;
    if (auto progress = ledger::decode_progress(*note)) job.progress() = std::move(*progress);
  }
  read_news(job.tree, job.progress());
}

bool park(const Job& job) {
  return job.tree.exists() && cgroup::write_note(job.tree.tracker().directory, kParkedNote,
                                                 ledger::encode(job.progress()));
}

Result<ledger::Journal> open_journal(const Host& host, const JobId& id) {
  // On a frozen file system, opening a file to write waits unless the kernel has its name cached.
  static_cast<void>(host.store().jobs.has(to_string(id)));
  return ledger::Journal::open(host.store(), id);
}

Error no_longer_running(const Job& job) {
  return make_error(ErrorKind::gone, concat("job ", job.record().id, " is no longer running"),
                    "remove it with 'pinfold gc', and start it again");
}

Status check_is_running(const Job& job) {
  return job.progress().stage == Stage::running && job.tree.exists() ? Status()
                                                                     : no_longer_running(job);
}

Status read_without_lock(Job& job) {
  auto journal = open_journal(*job.host, job.record().id);
  const bool is_gone =
      journal ? journal->record().run_id != job.record().run_id : journal.error().code == ENOENT;
  if (is_gone) return no_longer_running(job);
  // Whoever has the job in memory outlives damage to its file. We have seen this job past its
  // start, so a file that says otherwise has lost its progress.
  if (journal && journal->progress().stage != Stage::starting) {
    job.progress() = std::move(journal->progress());
  }
  take_up_notes(job);
  return {};
}

Result<std::optional<Lock>> try_lock_for(Job& job, Duration wait) {
  // A job that is starting has no process, and may have only half of its cgroups.
  if (job.progress().stage == Stage::starting) return TRY(job.lock());
  auto lock = job.journal.lock_within(wait);
  if (lock || (lock.error().code != EWOULDBLOCK && lock.error().code != ETIMEDOUT)) {
    Lock held = TRY(std::move(lock));
    take_up_notes(job);
    return held;
  }
  TRY(read_without_lock(job));
  return std::nullopt;
}

Status save_to_journal(Job& job) {
  TRY(job.journal.save());
  if (std::exchange(job.parked, false)) {
    cgroup::remove_note(job.tree.tracker().directory, kParkedNote);
  }
  return {};
}

Status open_tree(Job& job) {
  if (!job.of_this_boot()) return {};
  const auto [parent, name] = enclosure_of(job.record()).place_of(job.record());
  job.tree = TRY(cgroup::Tree::open(parent, name));
  return {};
}

}  // namespace

Result<Job> Job::open(const Host& host, const JobId& id, const std::string& run_id) {
  auto journal = open_journal(host, id);
  if (!journal && journal.error().code == EBADMSG) {
    TRY(host.lock_ledger(host.usual_root(), Host::Repair::always)).commit();
    journal = open_journal(host, id);
  }
  if (!journal && journal.error().code == ENOENT) {
    return make_error(ErrorKind::gone, concat("there is no job ", id, " on this host"),
                      "see 'pinfold ps'");
  }
  Job job{&host};
  job.journal = TRY(std::move(journal));
  if (!run_id.empty() && run_id != job.record().run_id) {
    return make_error(
        ErrorKind::gone,
        concat("job ", id, " is in run ", job.record().run_id, ", not ", quote(run_id)),
        "give the run id that 'pinfold start' printed");
  }
  TRY(open_tree(job));
  take_up_notes(job);
  return job;
}

Result<Lock> Job::lock(ledger::Journal::Wait wait) {
  const bool was_starting = progress().stage == Stage::starting;
  Lock held = TRY(journal.lock(wait));
  // Its cgroups may have been half made when we looked.
  if (was_starting) TRY(open_tree(*this));
  take_up_notes(*this);
  return held;
}

Result<Lock> Job::lock_running(ledger::Journal::Wait wait) {
  Lock held = TRY(lock(wait));
  TRY(check_is_running(*this));
  return held;
}

Result<Lock> Job::lock_to_finish(Retries retries, const std::function<void()>& kill) {
  if (std::optional<Lock> held = TRY(lock_if_free())) return std::move(*held);
  kill();
  if (retries == Retries::no) return lock();
  return retry_after_timeouts("its end is held up", [this] { return lock(); });
}

Result<std::optional<Lock>> Job::lock_if_free() {
  return try_lock_for(*this, kShortLockWait);
}

Result<std::optional<Lock>> Job::lock_running_if_free() {
  std::optional<Lock> held = TRY(lock_if_free());
  TRY(check_is_running(*this));
  return held;
}

Status Job::refresh_running() {
  TRY(try_lock_for(*this, Duration::zero()));
  return check_is_running(*this);
}

Status Job::save() {
  Status saved = save_to_journal(*this);
  if (saved || !park(*this)) return saved;
  if (!std::exchange(parked, true))
    log_failure(saved, "its progress is kept on its cgroup for now");
  return {};
}

Status Job::unpark() {
  return parked ? save_to_journal(*this) : Status();
}

Status Job::save_at_once(bool has_lock) {
  if (has_lock) {
    if (!park(*this)) return save();
    parked = true;
    return {};
  }
  if (tree.exists() && post_news(tree, progress())) return {};
  const ledger::Progress news = progress();
  const Lock held = TRY(lock());
  apply_news(news, progress());
  return save();
}

Result<std::vector<JobId>> list_jobs(const Host& host) {
  return ledger::list_ids(host.store().jobs);
}

void move_to_supervisors(const Job& job) {
  job.log_failure(cgroup::move_to_supervisors(job.record().root, getpid()),
                  "this process stays in its own cgroup");
}

std::optional<JobId> job_of_caller(const cgroup::Root& root) {
  return as_job_id(cgroup::holder_of(root, getpid()).value_or(""));
}

Error caller_is_inside(const JobId& id) {
  return {concat("this process is inside job ", id),
          "do this from outside it; a shepherd can call pinfold_leave first", EDEADLK,
          ErrorKind::bad_request};
}

Status check_caller_is_outside(const Job& job) {
  if (!job.tree.exists()) return {};
  const auto [parent, name] = enclosure_of(job.record()).place_of(job.record());
  return cgroup::holder_of(parent, getpid()) == name ? caller_is_inside(job.record().id) : Status();
}

}  // namespace pinfold::job
