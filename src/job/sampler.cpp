#include "job/sampler.h"

#include "cgroup/counters.h"
#include "job/bindings.h"

namespace pinfold::job {

Sampler::Sampler(Job& job)
    : job_(job),
      pace_(job.host->config().sample_interval),
      due_(pace_.next(uptime(), false)),
      devices_(job) {}

void Sampler::sample() {
  if (!activity_) activity_ = cgroup::ChangeProbe::of_activity(job_.tree);
  const bool has_run = activity_->changed();
  if (has_run) sample_gauges();
  pids_.update(job_, has_run).ignore();
  devices_.attend(has_run, pids_);
  if (!job_.record().grant.floats) check_cpus();
  // A job's devices can be at work while its CPUs rest.
  due_ = pace_.next(uptime(), !has_run && job_.record().grant.devices.empty());
}

void Sampler::sample_gauges() {
  const Usage now = cgroup::read_gauges(job_.tree);
  // An empty job, before its first task, says nothing of what its tasks hold.
  if (now.peak_processes == 0U) return;
  Usage raised = job_.progress().usage;
  raised.raise_peaks(now);
  if (raised == job_.progress().usage) return;
  const auto lock = job_.lock_running();
  if (!lock) return;
  job_.progress().usage.raise_peaks(now);
  job_.save().ignore();
}

void Sampler::check_cpus() {
  if (!cpus_) cpus_ = cgroup::ChangeProbe::of_cpus(job_.tree);
  if (!cpus_->changed() && !displaced_) return;
  displaced_ = is_displaced(job_);
  if (!displaced_) return;
  if (const auto lock = job_.lock_running()) restore_cpus(job_).ignore();
}

}  // namespace pinfold::job
