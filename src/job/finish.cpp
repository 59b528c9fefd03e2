#include "job/finish.h"

#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "cgroup/counters.h"
#include "cgroup/kill.h"
#include "delivery/deliverer.h"
#include "job/bindings.h"
#include "job/clear_out.h"
#include "job/compose.h"
#include "job/enclosure/enclosure.h"
#include "job/incidents.h"
#include "job/monitor_process.h"
#include "job/report_writer.h"
#include "job/watch_mode.h"
#include "ledger/ledger.h"

namespace pinfold::job {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestRemoval = 5s;
// For processes that an earlier Finish has already waited for.
constexpr Duration kSecondLook = 100ms;

Status advance(Job& job, Stage stage) {
  const Stage before = std::exchange(job.progress().stage, stage);
  Status saved = job.save();
  if (!saved) job.progress().stage = before;
  return saved;
}

// A file that was opened before its file system went read-only may still take writes.
Status check_not_read_only(const Directory& jobs) {
  if (faccessat(jobs.fd(), ".", W_OK, 0) == 0 || errno != EROFS) return {};
  return ledger::unwritable(os_error("write to", jobs.path()));
}

bool is_nearly_full(const Directory& jobs) {
  struct statfs disk {};
  return fstatfs(jobs.fd(), &disk) != 0 || Bytes{disk.f_bavail * disk.f_bsize} < mib(1);
}

// The cgroups go while `writer`, if any, is at work. The journal stays if it fails.
Status remove_and_release(Job& job, ReportWriter* writer = nullptr) {
  const auto is_reported = [writer] { return writer == nullptr || writer->wait(); };
  // Without the cgroup, what is still to be saved would have nowhere else to go.
  TRY(job.unpark());
  TRY(check_not_read_only(job.host->store().jobs));
  if (is_nearly_full(job.host->store().jobs) && !is_reported()) TRY(job.journal.reserve());
  const Duration deadline = uptime() + kLongestRemoval;
  const bool has_run = job.progress().stage >= Stage::composed;
  const bool can_go = has_run && !leaves_processes_inside(job);
  TRY(can_go ? job.tree.remove(deadline) : enclosure_of(job.record()).undo(job, deadline));
  job.tree = {};
  TRY(remove_private_areas(job));
  // Freeing a directory's block can wait for the disk, so that too goes beside the flush, and not
  // under the ledger's lock. The release tries again, and reports a failure.
  if (writer != nullptr) job.host->store().remove_live(job.record().id).ignore();
  const bool keeps_journal = !is_reported();
  if (keeps_journal) TRY(job.journal.reserve());
  const auto root = job.of_this_boot() ? std::optional(job.record().root) : job.host->usual_root();
  ledger::Ledger ledger = TRY(job.host->lock_ledger(root));
  if (!keeps_journal) stop_monitor(job);
  // A pool that could not grow is tried again by the next start or finish.
  TRY(keeps_journal ? ledger.unbook(job.journal) : ledger.release(job.journal));
  if (!job.record().grant.floats) {
    job.log_failure(resize_shared_pools(*job.host, ledger, root),
                    "cannot give its CPUs to the shared jobs");
  }
  if (root) cgroup::tidy_root(*root);
  ledger.commit();
  return {};
}

// Once its private areas are gone, whatever shared memory the job still has will outlive it.
void clear_scratch(const Job& job, report::Report& report) {
  if (job.record().grant.private_areas.any()) {
    const auto use = scratch::remove(job.record().private_areas, job.host->config());
    job.log_failure(use, "cannot remove its private files");
    report.scratch = use ? *use : ScratchUse{.is_lower_bound = true};
  }
  const bool is_known = !(report.scratch && report.scratch->is_lower_bound) &&
                        !job.progress().moved_out.contains("memory");
  if (is_known) report.usage.left = cgroup::read_shared_memory(job.tree);
}

// Takes the job to Stage::composed. Returns whether processes are stuck.
Result<bool> kill_and_compose(Job& job, Ending& ending) {
  cgroup::KillResult killed = TRY(begin_ending(job, true));
  const bool stuck = killed.stuck.count > 0;
  ending.report = compose_report(job, std::move(killed));
  clear_scratch(job, *ending.report);
  job.progress().report = report::encode(*ending.report);
  TRY(advance(job, Stage::composed));
  job.log_failure(count_incidents(job.host->store(), *ending.report),
                  "cannot add it to the host's totals");
  return stuck;
}

// The other jobs may need the search too, which costs little more with them.
void widen_to_all_jobs(report::SpoolSearch& search, const Job& job) {
  if (search.reports.contains(job.record().run_id)) return;
  for (const JobId& id : list_jobs(*job.host).value_or({})) {
    const auto journal = ledger::Journal::open(job.host->store(), id);
    if (journal) search.look_for(journal->record().run_id);
  }
}

Status complete(Job& job, Cause cause, Ending& ending, report::SpoolSearch* shared_search) {
  if (is_lost_to_reboot(job)) {
    job.progress().stage = Stage::running;
    cause = Cause::lost;
  }
  if (job.progress().stage == Stage::running) note_cause(job, cause);
  if (job.progress().stage == Stage::starting) return remove_and_release(job);

  const bool first = job.progress().stage < Stage::composed;
  if (!first) ending.report = report::decode(job.progress().report).or_unknown();
  const bool stuck =
      first ? TRY(kill_and_compose(job, ending)) : TRY(clear_out(job, kSecondLook)).stuck.count > 0;

  report::SpoolSearch own_search;
  std::optional<ReportWriter> writer;
  if (job.progress().stage == Stage::composed) {
    // The spool is flushed and a journal is not, so a power cut can bring back a reported job.
    const bool may_be_there = !first || !job.of_this_boot();
    if (may_be_there && shared_search != nullptr) widen_to_all_jobs(*shared_search, job);
    report::SpoolSearch* search = shared_search != nullptr ? shared_search : &own_search;
    writer.emplace(job.host->config(), job.record().run_id, job.progress().report,
                   may_be_there ? search : nullptr);
  }
  Status released = stuck ? Status() : remove_and_release(job, writer ? &*writer : nullptr);
  const Status spooled = writer ? writer->wait() : Status();
  ending.gone = !stuck && spooled && released;
  if (!spooled) return spooled.error().during("its report is kept for now");
  // The job may stay for long, and its report be rotated away meanwhile.
  if (!ending.gone && job.progress().stage == Stage::composed) TRY(advance(job, Stage::spooled));
  return released;
}

}  // namespace

bool is_lost_to_reboot(const Job& job) {
  // "starting" may only be what had reached the disk, so such a job may have run too.
  return !job.of_this_boot() && job.progress().stage <= Stage::running;
}

Ending finish(Job& job, Lock lock, Cause cause, report::SpoolSearch* search) {
  Ending ending;
  if (const Status completed = complete(job, cause, ending, search); !completed) {
    ending.trouble = completed.error().during(concat("job ", job.record().id));
    ending.gone = false;
    log::warning(ending.trouble->text());
  }
  lock.release();
  // What waits is safe in the outbox, and the next Finish or recovery tries this again.
  job.log_failure(delivery::start_deliverer(job.host->config()), "its report waits");
  if (!ending.gone && !has_monitor(job)) {
    job.log_failure(spawn_monitor(job), "its end waits for 'pinfold gc'");
  }
  return ending;
}

Ending finish(Job& job, Cause cause) {
  if (const Status outside = check_caller_is_outside(job); !outside) {
    return {.trouble = outside.error(), .gone = false};
  }
  auto lock = job.lock_to_finish(Job::Retries::no, [&] { begin_ending_without_lock(job, cause); });
  return lock ? finish(job, std::move(*lock), cause) : ending_without_lock(lock.error());
}

Ending ending_without_lock(const Error& error) {
  if (error.kind == ErrorKind::gone) return {};
  log::warning(error.during("cannot finish a job").text());
  return {.trouble = error, .gone = false};
}

Status remove_private_areas(const Job& job) {
  TRY(scratch::remove(job.record().private_areas, job.host->config()));
  return {};
}

Status abandon(Job& job) {
  const Lock lock = TRY(job.lock_running());
  return remove_and_release(job);
}

}  // namespace pinfold::job
