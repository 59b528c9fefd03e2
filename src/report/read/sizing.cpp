#include "report/read/sizing.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "report/options.h"

namespace pinfold::accounting {

Bytes round_up(double size) {
  const auto count = static_cast<uint64_t>(std::ceil(std::clamp(size, 1.0, 1e18) / mib(1).count));
  constexpr uint64_t kGib = 1024;
  if (count > kGib) return gib((count + kGib - 1) / kGib);
  const uint64_t power = std::bit_ceil(count);
  return mib(count <= power / 4 * 3 ? power / 4 * 3 : power);
}

Duration round_up(Duration span) {
  using namespace std::chrono_literals;
  for (const Duration step : {10min, 20min, 30min}) {
    if (span <= step) return step;
  }
  return std::chrono::ceil<std::chrono::hours>(span);
}

std::optional<Bytes> memory_needed(const report::Report& report) {
  const Usage& usage = report.usage;
  if (usage.needed || !usage.peak_memory) return usage.needed;
  return std::max(*usage.peak_memory, usage.peak_held.value_or(Bytes{})) +
         usage.peak_swap.value_or(Bytes{});
}

bool is_need_measured(const report::Report& report) {
  return report.usage.needed && report.need_doubt.empty();
}

Bytes memory_request(const report::Report& report) {
  const std::vector<MemoryOption> options = report::memory_options(report);
  return options.empty() ? Bytes{}
                         : std::ranges::min_element(options, {}, &MemoryOption::total)->total;
}

Bytes with_margin(Bytes needed) {
  // The kernel needs some room to read ahead and to write back.
  constexpr Bytes kLeast = mib(32);
  return std::max(Bytes{static_cast<uint64_t>(kMargin * std::min(needed, gib(1 << 30)).count)},
                  kLeast);
}

size_t enough_cpus(double busy, std::optional<double> peak) {
  constexpr double kMostDelay = 0.1;
  // One thread needs no margin.
  double enough = busy <= 1.05 ? 1 : busy * kMargin;
  // At worst all the work came at the peak. On n CPUs, it then adds busy/n - busy/peak to the time.
  if (peak > 1.0) enough = std::max(enough, busy / (kMostDelay + busy / *peak));
  return static_cast<size_t>(std::ceil(std::min(enough, 1e9)));
}

}  // namespace pinfold::accounting
