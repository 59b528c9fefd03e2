#include "sample/sources.h"

#include "cgroup/counters.h"
#include "cgroup/members.h"

namespace pinfold::sample {

Sample from_cgroup(const cgroup::Tree& job) {
  return {uptime(), cgroup::read_gauges(job)};
}

void add_totals(Sample& sample, const cgroup::Tree& job) {
  sample.time = uptime();
  sample.totals = cgroup::read_activity(job);
  sample.totals.oom_kills = cgroup::read_oom_kills(job);
}

void add_processes(Sample& sample, const cgroup::Tree& job) {
  if (const auto pids = cgroup::processes(job)) sample.gauges.processes = pids->size();
}

void add_gpus(Sample& sample, const device::Account& account, Duration max_age) {
  if (sample.time - account.sampled > max_age) return;
  for (const device::DeviceAccount& device : account.devices) {
    sample.gpus[device.id] = device.latest;
  }
}

}  // namespace pinfold::sample
