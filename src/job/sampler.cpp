#include "job/sampler.h"

#include <cerrno>
#include <cmath>

#include "base/log.h"
#include "base/text.h"
#include "job/bindings.h"
#include "job/device_files.h"
#include "sample/reducers.h"

namespace pinfold::job {

Sampler::Sampler(Job& job)
    : job_(job),
      pace_(job.host->config().sample_interval),
      due_(pace_.next(uptime(), false)),
      files_(job.tree),
      devices_(job),
      moves_(job),
      recorder_(job) {}

Sampler::~Sampler() {
  if (unsaved_) log_once(save_peaks(), "saving its peaks");
}

void Sampler::sample() {
  files_.renew();
  sample::Sample latest{uptime()};
  const bool has_run = probe_.has_run(files_);
  add_totals(latest, has_run);

  const Result<bool> listed = members_.update(job_.tree, has_run);
  if (!listed) log_once(listed.error(), "listing its processes");
  log_once(pid_map_.update(job_, members_, has_run, listed && *listed), "saving its pid map");
  if (has_run) {
    need_.look(files_, members_, latest);
    latest.gauges.busy = busy_cpus(latest);
    note_peaks(latest);
  } else {
    counted_at_ = latest.time;
  }
  if (unsaved_) log_once(save_peaks(), "saving its peaks");
  add_gpu_loads(job_, latest);
  log_once(recorder_.add(std::move(latest), has_run, members_), "saving its timeline");
  if (has_run) oom_notice_.look(job_, members_, last_totals_.oom_kills.value_or(0));
  log_once(moves_.look(members_, has_run), "noting that it was moved");
  devices_.poll(has_run, members_);
  if (!job_.record().grant.floats) log_once(check_cpus(), "restoring its CPUs");
  // A job's devices can be busy while its CPUs are idle.
  due_ = pace_.next(uptime(), !has_run && job_.record().grant.devices.empty());
}

void Sampler::add_totals(sample::Sample& latest, bool has_run) {
  // I/O and stalls can go on while a job sleeps, and are spread over the time between two readings.
  constexpr int kIntervalsBetweenTotals = 60;
  if (!has_run &&
      latest.time - totals_at_ < kIntervalsBetweenTotals * job_.host->config().sample_interval) {
    latest.totals = {last_totals_.user_time, last_totals_.system_time};
    return;
  }
  latest.totals = cgroup::read_activity(files_);
  latest.totals.oom_kills = oom_kills_.read(files_);
  last_totals_ = latest.totals;
  totals_at_ = latest.time;
}

std::optional<double> Sampler::busy_cpus(const sample::Sample& latest) {
  // Over a shorter time, the kernel's ticks would make the figure jump.
  constexpr Duration kShortestSpan = std::chrono::milliseconds(500);
  const Duration now = latest.time;
  if (cpu_time_ && now - counted_at_ < kShortestSpan) return std::nullopt;
  const Usage& used = latest.totals;
  if (!used.user_time || !used.system_time) return std::nullopt;
  const Duration total = *used.user_time + *used.system_time;
  const Duration span = now - std::exchange(counted_at_, now);
  const std::optional<Duration> before = std::exchange(cpu_time_, total);
  if (!before) return std::nullopt;
  return std::round(100 * seconds(total - *before) / seconds(span)) / 100;
}

void Sampler::note_peaks(const sample::Sample& latest) {
  const Peaks known = unsaved_.value_or(Peaks{job_.progress().usage, job_.progress().need});
  const Usage usage = sample::with_peaks(known.usage, latest);
  if (usage == known.usage && !need_.is_worth_saving(known.need, latest)) return;
  unsaved_ = {usage, need_.next(known.need, latest)};
}

Status Sampler::save_peaks() {
  const Lock lock = TRY(job_.lock_running(ledger::Journal::Wait::no));
  job_.progress().usage.raise_peaks(unsaved_->usage);
  job_.progress().need = unsaved_->need;
  unsaved_.reset();
  return job_.save();
}

Status Sampler::check_cpus() {
  if (!probe_.has_other_cpus(files_) && !displaced_) return {};
  displaced_ = is_displaced(job_);
  if (!displaced_) return {};
  const Lock lock = TRY(job_.lock_running(ledger::Journal::Wait::no));
  return restore_cpus(job_);
}

void Sampler::log_once(const Status& outcome, std::string_view step) {
  if (outcome || outcome.failed_as(ErrorKind::gone)) return;
  if (outcome.error().code == EWOULDBLOCK) return;  // the next sample tries again
  if (!logged_.emplace(step, outcome.error().code).second) return;
  log::if_failed(outcome, concat("job ", job_.record().id, ": ", step));
}

}  // namespace pinfold::job
