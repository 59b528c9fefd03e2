// One run of a job that is live on this host: its journal and its cgroups, held open.
#pragma once

#include <cerrno>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/result.h"
#include "base/text.h"
#include "cgroup/tree.h"
#include "job/host.h"
#include "ledger/journal.h"
#include "resource/job_id.h"

namespace pinfold::job {

using Lock = ledger::Journal::Lock;
using ledger::Stage;

struct Job {
  const Host* host = nullptr;
  ledger::Journal journal;
  cgroup::Tree tree;    // empty for a job of an earlier boot
  bool parked = false;  // the progress is on the cgroup, and the journal is behind
  // The first process of the latest task that this process has started as its own child.
  std::optional<pid_t> last_spawned;

  // The error is `gone` if there is no such job, or `run_id` is given and is another run's.
  static Result<Job> open(const Host& host, const JobId& id, const std::string& run_id = {});

  [[nodiscard]] const ledger::Record& record() const { return journal.record(); }
  [[nodiscard]] const ledger::Progress& progress() const { return journal.progress(); }
  [[nodiscard]] ledger::Progress& progress() { return journal.progress(); }
  [[nodiscard]] bool of_this_boot() const { return record().boot_id == host->store().boot_id; }
  [[nodiscard]] Description description() const {
    return progress().description.value_or(Description{
        .labels = record().labels, .origin = record().origin, .requested = record().requested});
  }

  // As Journal::lock().
  Result<Lock> lock(ledger::Journal::Wait wait = ledger::Journal::Wait::yes);
  // The same, but also `gone` for a job that is not running: one whose end has begun, say.
  Result<Lock> lock_running(ledger::Journal::Wait wait = ledger::Journal::Wait::yes);
  // As lock(), for a Finish. If the lock is not free, `kill` comes before the wait for it. Retries
  // are for one who has nobody to leave the job to.
  enum class Retries : bool { no, yes };
  Result<Lock> lock_to_finish(Retries retries, const std::function<void()>& kill);
  // As lock(), but unset if the holder keeps it for more than a moment. The progress is then read
  // without it. This is for a kill, since the holder may be stopped or be waiting for a disk.
  Result<std::optional<Lock>> lock_if_free();
  // The same for lock_running().
  Result<std::optional<Lock>> lock_running_if_free();
  // Reads what others have stored, and waits for nobody. `gone` as for lock_running().
  Status refresh_running();

  // Stores the progress. While the state directory is full or read-only it is parked on the job's
  // cgroup, where the next holder of the lock finds it. Both of these need the lock.
  Status save();
  // Brings parked progress to the journal, which must come before the cgroup's removal.
  Status unpark();
  // Stores the progress and waits for no disk: it is parked, or without the lock it is left as news
  // (news.h). Only where the cgroup takes no note is this save(), with a wait for the lock.
  Status save_at_once(bool has_lock);

  // Repeats `attempt` for as long as its wait runs out, and logs `what` each time.
  template <typename Attempt>
  auto retry_after_timeouts(std::string_view what, Attempt attempt) const {
    while (true) {
      auto result = attempt();
      if (result || result.error().code != ETIMEDOUT) return result;
      log_failure(result, what);
    }
  }

  // For a failure that the caller goes on from. That the job has ended meanwhile is none.
  template <typename T>
  void log_failure(const Result<T>& result, std::string_view what) const {
    if (result || result.failed_as(ErrorKind::gone)) return;
    log::if_failed(result, concat("job ", record().id, ": ", what));
  }
};

Result<std::vector<JobId>> list_jobs(const Host& host);

// Moves this process to the supervisors/ of the job's root. If it may not move, it stays.
void move_to_supervisors(const Job& job);

// The job beneath `root` that the calling process is in, if any.
[[nodiscard]] std::optional<JobId> job_of_caller(const cgroup::Root& root);
// EDEADLK, for a caller who would freeze itself while it holds the job's lock, for nobody to thaw.
[[nodiscard]] Error caller_is_inside(const JobId& id);
Status check_caller_is_outside(const Job& job);

}  // namespace pinfold::job
