#include "job/sampler.h"

#include <cerrno>

#include "base/log.h"
#include "base/rounding.h"
#include "base/text.h"
#include "job/bindings.h"
#include "job/device_files.h"
#include "sample/reducers.h"
#include "sample/sources.h"

namespace pinfold::job {

Sampler::Sampler(Job& job)
    : job_(job),
      pace_(job.host->config().sample_interval),
      due_(pace_.next(uptime(), false)),
      devices_(job),
      moves_(job),
      recorder_(job) {}

void Sampler::sample() {
  if (!activity_) activity_ = cgroup::ChangeProbe::of_activity(job_.tree);
  const bool has_run = activity_->changed();
  log_once(pids_.update(job_, has_run), "saving its pid map");
  sample::Sample latest = has_run ? sample::from_cgroup(job_.tree) : sample::Sample{uptime()};
  // I/O and stalls can go on while a job sleeps, and are spread over the time between two readings.
  constexpr int kIntervalsBetweenTotals = 60;
  if (has_run ||
      latest.time - totals_at_ >= kIntervalsBetweenTotals * job_.host->config().sample_interval) {
    sample::add_totals(latest, job_.tree);
    last_totals_ = latest.totals;
    totals_at_ = latest.time;
  } else {
    latest.totals = {last_totals_.user_time, last_totals_.system_time};
  }
  if (has_run) {
    latest.gauges.busy = busy_cpus(latest);
    need_.look(job_, pids_.map(), latest);
    log_once(save(latest), "saving its peaks");
  } else {
    counted_at_ = latest.time;
  }
  add_gpu_loads(job_, latest);
  log_once(recorder_.add(std::move(latest), has_run, pids_.map()), "saving its timeline");
  if (has_run) oom_notice_.look(job_, pids_.map(), last_totals_.oom_kills.value_or(0));
  log_once(moves_.look(pids_.map(), has_run), "noting that it was moved");
  devices_.poll(has_run, pids_);
  if (!job_.record().grant.floats) log_once(check_cpus(), "restoring its CPUs");
  // A job's devices can be busy while its CPUs are idle.
  due_ = pace_.next(uptime(), !has_run && job_.record().grant.devices.empty());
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
  return nearest(100 * seconds(total - *before) / seconds(span)) / 100;
}

Status Sampler::save(const sample::Sample& latest) {
  if (sample::with_peaks(job_.progress().usage, latest) == job_.progress().usage &&
      !need_.is_worth_saving(job_.progress().need, latest)) {
    return {};
  }
  // Taking the lock also reads what other processes have saved.
  const Lock lock = TRY(job_.lock_running());
  job_.progress().usage = sample::with_peaks(job_.progress().usage, latest);
  job_.progress().need = need_.next(job_.progress().need, latest);
  return job_.save();
}

Status Sampler::check_cpus() {
  if (!cpus_) cpus_ = cgroup::ChangeProbe::of_cpus(job_.tree);
  if (!cpus_->changed() && !displaced_) return {};
  displaced_ = is_displaced(job_);
  if (!displaced_) return {};
  const Lock lock = TRY(job_.lock_running());
  return restore_cpus(job_);
}

void Sampler::log_once(const Status& outcome, std::string_view step) {
  if (outcome || outcome.failed_as(ErrorKind::gone)) return;
  if (!logged_.emplace(step, outcome.error().code).second) return;
  log::if_failed(outcome, concat("job ", job_.record().id, ": ", step));
}

}  // namespace pinfold::job
