#include "job/idle_clock.h"

#include <algorithm>

#include "device/id.h"

namespace pinfold::job {

GpuTotals GpuTotals::of(const device::Account& account) {
  GpuTotals totals{account.sampled};
  for (const device::DeviceAccount& device : account.devices) {
    // A site's own kinds of device have no figures.
    if (!device.granted || !device::is_gpu(device.id)) continue;
    const device::UseTally::Part& use = device.use.utilization;
    const std::chrono::duration<double> measured(use.used.seconds + use.idle_seconds);
    totals.gpus[device.id] = {use.used.integral + device.possible_work,
                              std::chrono::round<Duration>(measured),
                              device.latest.utilization.has_value()};
  }
  return totals;
}

std::optional<Duration> idle_between(const GpuTotals& before, const GpuTotals& after,
                                     Duration longest_gap) {
  Duration idle = after.sampled - before.sampled;
  if (after.gpus.empty() || idle < Duration::zero() || idle > longest_gap) return std::nullopt;
  for (const auto& [id, gpu] : after.gpus) {
    const auto earlier = before.gpus.find(id);
    if (earlier == before.gpus.end() || !gpu.is_known) return std::nullopt;
    if (gpu.work != earlier->second.work) return std::nullopt;
    idle = std::min(idle, gpu.measured - earlier->second.measured);
  }
  return std::max(idle, Duration::zero());
}

IdleClock IdleClock::after(std::optional<Duration> more, const IdleLimits& limits) const {
  if (!more) return {};
  IdleClock next{idle + *more, idle_at_warning};
  if (!idle_at_warning && next.idle >= limits.warn) {
    next.idle_at_warning = next.idle;
    next.action = IdleAction::warn;
  } else if (idle_at_warning && limits.end &&
             next.idle - *idle_at_warning >= *limits.end - limits.warn) {
    next.action = IdleAction::end;
  }
  return next;
}

}  // namespace pinfold::job
