#include "report/watch.h"

#include <algorithm>

namespace pinfold::report {
namespace {

// A job that uses just its own CPUs must not seem to use more, for the counters' rounding.
bool used_more_cpus(const Report& report) {
  const auto used = report.cpu_time();
  if (report.grant.floats || !used || !report.wall_time) return false;
  const double own = seconds(*report.wall_time) * static_cast<double>(report.grant.cpus.size());
  return seconds(*used) > 1.05 * own + 0.1;
}

// A watched job is not told which cards are its own, so only their number counts.
bool used_more_gpus(const Report& report) {
  const auto was_used = [](const device::Usage& use) { return use.figures.peak_memory > Bytes{}; };
  return static_cast<size_t>(std::ranges::count_if(report.devices, was_used)) >
             report.grant.devices.size() ||
         std::ranges::any_of(report.devices, &device::Usage::over_share);
}

}  // namespace

std::vector<std::string> effects_of_enforcing(const Report& report, const Watched& job) {
  const Grant& grant = report.grant;
  const Usage& usage = report.usage;
  const bool ours = job.limits_are_ours;
  const auto passes_limit = [&](std::optional<Bytes> size) {
    return ours && grant.memory && size > *grant.memory + grant.swap.value_or(Bytes{});
  };
  const bool oom =
      passes_limit(usage.peak_held) || (grant.oom_kills == OomKills::job && usage.oom_kills > 0U);
  // The kernel's peak misses no spike. But it may also be of cached files that were deleted since.
  const bool spike =
      usage.peak_memory && job.page_cache && passes_limit(*usage.peak_memory - *job.page_cache);
  // In the order of kEffects.
  const std::array<bool, kEffects.size()> applies{
      job.was_refused,
      oom,
      !oom && spike,
      job.time_limit && report.wall_time > job.time_limit,
      ours && grant.pids && usage.peak_processes > grant.pids,
      ours && used_more_gpus(report),
      ours && used_more_cpus(report),
      job.left_processes};
  std::vector<std::string> names;
  for (size_t i = 0; i < kEffects.size(); ++i) {
    if (applies[i]) names.emplace_back(kEffects[i].name);
  }
  return names;
}

}  // namespace pinfold::report
