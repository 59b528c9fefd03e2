#include "job/idle_watch.h"

#include <algorithm>
#include <csignal>

#include "cgroup/freezer.h"
#include "cgroup/members.h"
#include "cgroup/walk.h"
#include "job/device_files.h"
#include "job/enclosure/enclosure.h"
#include "job/events.h"
#include "job/user_notice.h"
#include "resource/host_count.h"

namespace pinfold::job {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestIdleLook = 10s;
constexpr Duration kLongestWarning = 30s;
// Between two of the device helper's samples. After a longer one, nothing is known of that time.
constexpr Duration kLongestSampleGap = 30s;

// Slurm tells us nothing. It freezes each step's cgroup, or stops the job's processes.
bool seems_suspended(const Job& job) {
  bool has_frozen_part = false;
  for (const auto& group : job.tree.groups()) {
    const Status walked =
        cgroup::walk(group.directory, cgroup::Order::parents_first, [&](const Directory& part) {
          has_frozen_part |= cgroup::is_frozen(group, part);
          return Status();
        });
    if (has_frozen_part || !walked) return true;
  }
  return std::ranges::any_of(cgroup::processes(job.tree).value_or({}), [](pid_t pid) {
    const auto status = proc::status(pid);
    return status && status->state == 'T';
  });
}

bool is_suspended_now(const Job& job) {
  return cgroup::is_frozen(job.tree) || job.progress().suspended_since ||
         (job.description().suspension_is_unknown && seems_suspended(job));
}

}  // namespace

bool IdleWatch::applies() const {
  return job_.record().idle_gpus_warn && !job_.record().grant.devices.empty();
}

bool IdleWatch::is_due() const {
  return applies() && uptime() >= next_look_;
}

void IdleWatch::poll() {
  if (was_ended_for_idle_gpus(job_)) {
    return job_.log_failure(kill_after_grace(), "cannot kill it for its idle GPUs");
  }
  const IdleLimits in_force = limits();
  next_look_ = uptime() + std::min(in_force.warn / 20, kLongestIdleLook);
  clock_ = clock_.after(idle_since_last_look(), in_force);
  if (clock_.idle == Duration::zero()) idle_since_ = age();
  if (clock_.action == IdleAction::warn) warn();
  if (clock_.action != IdleAction::end || is_writing_warning()) return;
  // Ending a job that runs nothing would free no GPU. Its next process gets a warning of its own.
  if (!first_process_of_user(job_)) return clock_.idle_at_warning.reset();
  job_.log_failure(end(), "cannot end it for its idle GPUs");
}

// An output that hangs must not keep the job alive for long.
bool IdleWatch::is_writing_warning() {
  if (!writer_ || uptime() >= writer_deadline_) return false;
  const auto news = writer_->read(Duration::zero());
  return !news && news.error().code == ETIMEDOUT;
}

// This host cannot know whether a job's other hosts are at work.
IdleLimits IdleWatch::limits() const {
  const ledger::Record& record = job_.record();
  const bool may_end = !record.grant.is_watched() && has_one_host(job_.description().origin);
  return {record.idle_gpus_warn.value_or(Duration::max()),
          may_end ? record.idle_gpus_end : std::nullopt};
}

std::optional<Duration> IdleWatch::idle_since_last_look() {
  const auto account = load_account(job_);
  const GpuTotals before = std::exchange(totals_, account ? GpuTotals::of(*account) : GpuTotals());
  const auto idle =
      idle_between(before, totals_, kLongestSampleGap + 2 * job_.host->config().sample_interval);
  const bool was_suspended = std::exchange(was_suspended_, idle && is_suspended_now(job_));
  return idle && (was_suspended || was_suspended_) ? Duration::zero() : idle;
}

Duration IdleWatch::age() const {
  return uptime() - job_.record().started_uptime.value_or(0s) + job_.description().waited;
}

void IdleWatch::warn() {
  const ledger::Record& record = job_.record();
  const std::optional<Origin> origin = job_.description().origin;
  const std::string finding =
      concat("job ", origin ? origin->id : to_string(record.id), " has not used its GPUs",
             origin && origin->node && !has_one_host(origin) ? " on " + *origin->node : "", " for ",
             format_duration(clock_.idle));
  IdleGpus noted{.since = idle_since_};
  if (record.grant.is_watched()) {
    log::info(finding + "; in watch mode, its user is not warned");
  } else if (const Status told = start_writing_warning(finding)) {
    log::warning(concat(finding, "; its user ", record.user.value_or(""), " is warned"));
    noted.warned_at = age();
  } else {
    // The next look tries again.
    clock_.idle_at_warning.reset();
    if (noted_since_ == idle_since_) return;
    log::warning(concat(finding, "; it cannot be warned yet: ", told.error().text()));
  }
  noted_since_ = idle_since_;
  const auto lock = job_.lock_running_if_free();
  job_.progress().idle_gpus = noted;
  job_.log_failure(lock ? job_.save_at_once(lock->has_value()) : lock.error(),
                   "cannot note that its GPUs are idle");
}

Status IdleWatch::start_writing_warning(const std::string& finding) {
  const IdleLimits in_force = limits();
  const std::string demand =
      in_force.end ? concat("it will be ended unless it uses one within ",
                            format_duration(*in_force.end - in_force.warn))
                   : "end it if it no longer needs them, since no other job can have them";
  writer_.reset();
  writer_.emplace(TRY(tell_user_now(job_, concat("warning: ", finding, "; ", demand))));
  writer_deadline_ = uptime() + kLongestWarning;
  return {};
}

Status IdleWatch::end() {
  const std::optional<Lock> lock = TRY(job_.lock_running_if_free());
  log::warning(concat("job ", job_.record().id, " is ended, since it has not used its GPUs for ",
                      format_duration(clock_.idle)));
  ledger::Progress& progress = job_.progress();
  progress.idle_gpus = progress.idle_gpus.value_or(IdleGpus{.since = idle_since_});
  progress.idle_gpus->ended_at = age();
  progress.killed = true;
  note_first_cause(job_, Outcome::cancelled);
  job_.log_failure(job_.save_at_once(lock.has_value()),
                   "cannot note that it is ended for its idle GPUs");
  return enclosure_of(job_.record()).signal_tasks(job_, SIGTERM);
}

// Again and again, since a scheduler may start more steps in a job that it does not know is over.
Status IdleWatch::kill_after_grace() {
  const Duration ended_at = job_.progress().idle_gpus.value_or(IdleGpus{}).ended_at.value_or(0s);
  if (age() < ended_at + job_.host->config().term_grace) return {};
  next_look_ = uptime() + 1s;
  const std::optional<Lock> lock = TRY(job_.lock_running_if_free());
  return enclosure_of(job_.record()).signal_tasks(job_, SIGKILL);
}

}  // namespace pinfold::job
