#include "job/job.h"

#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "cgroup/note.h"
#include "job/enclosure/enclosure.h"
#include "ledger/ledger.h"

namespace pinfold::job {
namespace {

constexpr const char* kParkedNote = "progress";

void take_up_parked_progress(Job& job) {
  const auto note = job.tree.exists() ? cgroup::read_note(job.tree.tracker().directory, kParkedNote)
                                      : std::nullopt;
  job.parked = note.has_value();
  if (!note) return;
  if (auto progress = ledger::decode_progress(*note)) job.progress() = std::move(*progress);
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
  auto journal = ledger::Journal::open(host.store(), id);
  if (!journal && journal.error().code == EBADMSG) {
    TRY(host.lock_ledger(host.usual_root(), Host::Repair::always)).commit();
    journal = ledger::Journal::open(host.store(), id);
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
  take_up_parked_progress(job);
  return job;
}

Result<Lock> Job::lock(ledger::Journal::Wait wait) {
  const bool was_starting = progress().stage == Stage::starting;
  Lock held = TRY(journal.lock(wait));
  // Its cgroups may have been half made when we looked.
  if (was_starting) TRY(open_tree(*this));
  take_up_parked_progress(*this);
  return held;
}

Result<Lock> Job::lock_running() {
  Lock held = TRY(lock());
  if (progress().stage == Stage::running && tree.exists()) return held;
  return make_error(ErrorKind::gone, concat("job ", record().id, " is no longer running"),
                    "remove it with 'pinfold gc', and start it again");
}

Status Job::save() {
  Status saved = save_to_journal(*this);
  if (saved || !tree.exists() ||
      !cgroup::write_note(tree.tracker().directory, kParkedNote, ledger::encode(progress()))) {
    return saved;
  }
  if (!std::exchange(parked, true))
    log_failure(saved, "its progress is kept on its cgroup for now");
  return {};
}

Status Job::unpark() {
  return parked ? save_to_journal(*this) : Status();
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
