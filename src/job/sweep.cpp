#include "job/sweep.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <csignal>

#include "delivery/deliverer.h"
#include "helper/process.h"
#include "job/bindings.h"
#include "job/orphan.h"
#include "job/recover.h"
#include "job/time_limit.h"
#include "ledger/repair.h"
#include "proc/timed_read.h"
#include "scratch/backlog.h"

namespace pinfold::job {
namespace {

constexpr const char* kSweepLock = "sweep";

bool has_other_holder(const Result<Fd>& file, int kind) {
  return file && flock(file->get(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// Starts and ends wait for the host's lock, so the journals are read without it. A job that comes
// or goes meanwhile looks like damage, and only costs a repair that was not needed.
Result<bool> ledger_is_sound(const Host& host, const std::optional<cgroup::Root>& root) {
  ledger::Sums sums;
  {
    ledger::Ledger ledger = TRY(ledger::Ledger::lock(host.store()));
    if (!ledger.is_valid()) return false;
    sums = {.bookings = ledger.bookings(), .pool_bindings = ledger.pool_bindings()};
  }
  const auto is_in_place = [&](const ledger::Record& record) {
    return is_where_its_pool_is(record, sums);
  };
  return ledger::agrees_with_journals(host.store(), sums.bookings, root, is_in_place);
}

// This needs neither a lock nor a write to a disk, so it comes before all that does.
void kill_overdue_jobs(const Host& host) {
  for (const JobId& id : list_jobs(host).value_or({})) {
    auto job = Job::open(host, id);
    if (!job || !is_overdue(*job) || is_orphaned(*job) || !check_caller_is_outside(*job)) continue;
    log::warning(concat("killing job ", id,
                        ", which is past its time limit while its monitor is stopped or missing"));
    job->log_failure(kill_at_time_limit(*job), "cannot kill it at its time limit");
    // A supervisor stays as it is, since its user may have stopped it.
    if (const auto& monitor = job->progress().monitor) proc::signal_process(*monitor, SIGCONT);
  }
}

}  // namespace

Status check_ledger(const Host& host) {
  const auto root = host.usual_root();
  const bool is_sound = TRY(ledger_is_sound(host, root));
  ledger::Ledger ledger =
      TRY(host.lock_ledger(root, is_sound ? Host::Repair::if_invalid : Host::Repair::always));
  Status moved = resize_shared_pools(host, ledger, root);
  if (root) cgroup::tidy_root(*root);
  ledger.commit();
  return moved;
}

Result<Recovery> recover(const Host& host) {
  kill_overdue_jobs(host);
  Recovery recovery;
  if (const Status checked = check_ledger(host); !checked)
    recovery.troubles.push_back(checked.error());
  recover_jobs(host, TRY(list_jobs(host)), recovery);
  for (const auto start : {delivery::start_deliverer, scratch::start_remover}) {
    if (const Status started = start(host.config()); !started) {
      recovery.troubles.push_back(started.error());
    }
  }
  return recovery;
}

void recover_and_log(const Host& host) {
  const Result<Recovery> recovery = recover(host);
  if (!recovery) return log::error("cannot look for dead jobs: " + recovery.error().text());
  log_recovery(*recovery);
}

Status start_background_sweep(const Host& host) {
  if (has_other_holder(host.store().top.open_file(kSweepLock, O_RDONLY), LOCK_SH)) return {};
  const Config& config = host.config();
  TRY(helper::call({"pinfold", "gc", "--background", "--config=" + config.file, "--state-dir",
                    config.state_dir, "--spool-dir", config.spool_dir},
                   std::chrono::seconds(10)));
  return {};
}

void sweep_in_background(const Host& host) {
  log::if_failed(host.move_to_supervisors(), "this process stays in its caller's cgroup");
  // Where that file cannot be made, two sweeps are better than none.
  const auto turn = host.store().top.open_file(kSweepLock, O_RDONLY | O_CREAT);
  if (!has_other_holder(turn, LOCK_EX)) recover_and_log(host);
}

}  // namespace pinfold::job
