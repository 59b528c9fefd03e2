#include "sample/sources.h"

#include "cgroup/counters.h"
#include "cgroup/members.h"

namespace pinfold::sample {

Sample from_cgroup(const cgroup::Tree& job) {
  return {uptime(), cgroup::read_gauges(job)};
}

void add_memory(Sample& sample, const cgroup::Files& job) {
  const std::optional<uint64_t> threads = cgroup::read_threads(job);
  // This comes before the gauges, since it must read the files in its own order.
  sample.memory = cgroup::read_memory_in_use(job, threads.value_or(0));
  sample.gauges = cgroup::read_memory_gauges(job);
  sample.gauges.threads = threads;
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
