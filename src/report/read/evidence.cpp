#include "report/read/evidence.h"

#include "report/read/sizing.h"
#include "resource/need.h"

namespace pinfold::accounting {

using report::Reason;
using report::Report;

bool limits_address_space(const MemoryOption& option) {
  return option.name.ends_with("_vmem") || option.name.ends_with("_data");
}

std::optional<double> Evidence::part_of_run(const Report& report,
                                            std::optional<Duration> span) const {
  const auto running = whole_.running(report.wall_time);
  if (!span || !running || *running < kShortRun) return std::nullopt;
  return seconds(*span) / seconds(*running);
}

std::optional<double> Evidence::busy_cpus(const Report& report) const {
  return part_of_run(report, report.cpu_time());
}

double Evidence::stalled(const Report& report, const Stall& stall) const {
  return part_of_run(report, stall.some).value_or(0);
}

bool Evidence::waited_for(Stall Usage::*stall) const {
  return std::ranges::any_of(run_, [&](const Report& report) {
    return stalled(report, report.usage.*stall) >= kNotableStall;
  });
}

bool Evidence::ran_out_at_own_limit() const {
  return std::ranges::any_of(run_, [](const Report& report) {
    // Without a kill by the kernel, it was the scheduler that saw the job pass its limit.
    return report.reason == Reason::oom || report.usage.limit_exceeded == true ||
           (report.outcome() == Outcome::oom && !(report.usage.oom_kills > 0U));
  });
}

Bytes Evidence::largest_request() const {
  const auto request = [](const Report& report) {
    return report.grant.memory.value_or(Bytes{}) - report.grant.memory_margin;
  };
  return request(highest(request));
}

bool Evidence::shows_memory_need() const {
  const auto is_unsure = [](const Report& report) {
    return !memory_needed(report) || report.need_doubt == kPressure.name;
  };
  return std::ranges::none_of(run_, is_unsure) && !waited_for(&Usage::memory_stall);
}

bool Evidence::has_smaller_steps() const {
  return std::ranges::any_of(run_, [](const Report& r) { return r.requested.has_smaller_steps; });
}

bool Evidence::shows_cpu_need() const {
  const auto is_measured = [this](const Report& report) { return busy_cpus(report).has_value(); };
  return std::ranges::all_of(run_, is_measured) && !waited_for(&Usage::cpu_stall);
}

size_t Evidence::cpus_needed() const {
  size_t enough = 0;
  for (const Report& report : run_) {
    enough = std::max(enough, enough_cpus(busy_cpus(report).value_or(0), report.usage.peak_busy));
  }
  return enough;
}

std::optional<Duration> Evidence::time_reached() const {
  const auto& limit = whole_.leader->requested.time_limit;
  const auto had = limit ? limit : whole_.wall_time;
  if (!had || *had > kLongestRun) return std::nullopt;
  // The kill comes a little after the limit.
  return *had > 10 * kShortRun ? std::chrono::floor<std::chrono::minutes>(*had) : *had;
}

Evidence::IdleCards Evidence::idle_gpus() const {
  IdleCards cards;
  for (const Report& report : run_) {
    const auto wall_by_running = part_of_run(report, report.wall_time);
    for (const device::Usage& gpu : report.devices) {
      const auto& mean = gpu.figures.mean_utilization;
      if (!gpu.granted || gpu.share || !mean || !wall_by_running) continue;
      if (*mean * *wall_by_running < kIdleGpuPercent)
        ++(*mean == 0 && gpu.figures.peak_memory == Bytes{} ? cards.unused : cards.slow);
    }
  }
  return cards;
}

bool Evidence::left_processes() const {
  return whole_.reason == Reason::exited && whole_.outcome != Outcome::cancelled &&
         std::ranges::any_of(run_, [](const Report& report) { return report.rogues.count > 0; });
}

}  // namespace pinfold::accounting
