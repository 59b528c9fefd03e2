#include "report/read/waste.h"

#include <algorithm>

#include "base/text.h"
#include "report/moments.h"
#include "report/read/sizing.h"

namespace pinfold::accounting {
namespace {

// In the order of kWasteKinds.
enum WasteIndex : size_t { kIdleCpus, kIdleGpus, kUnusedMemory, kFailedRuns };

// A loss is not the user's doing, and a cancel is often how a useful job ends.
bool was_in_vain(const Entry& entry) {
  return entry.failed() && entry.outcome != Outcome::lost && entry.outcome != Outcome::cancelled;
}

// No job uses all that it has. Without this bar, the largest users would lead the list.
double beyond_reason(std::optional<double> unused, std::optional<double> all) {
  return unused && all && *all - *unused <= kWorthReducing * *all ? *unused : 0;
}

std::string finding_of(const Entry& entry, const Hours& hours, size_t kind) {
  const std::string span = format_duration(span_of_seconds(entry.wall_seconds.value_or(0)));
  const uint64_t cpus = entry.cpus_asked_for().value_or(0);
  if (kind == kIdleCpus) {
    const double busy = entry.cpu_seconds.value_or(0) / entry.running_seconds().value_or(1);
    return concat("kept ", fixed(busy, 1), " of ", counted(cpus, "CPU"), " busy for ", span);
  }
  if (kind == kIdleGpus) {
    const double idle = hours.idle_gpu.value_or(0) / hours.gpu.value_or(1);
    return concat("left ", counted(entry.gpus, "GPU"), ' ', fixed(idle * 100, 0), "% idle for ",
                  span);
  }
  if (kind == kUnusedMemory) {
    return concat(entry.needed_bytes() ? "needed " : "held ",
                  Bytes{entry.needed_bytes().value_or(entry.peak_held_bytes().value_or(0))}, " of ",
                  Bytes{entry.memory_bytes.value_or(0)}, " for ", span);
  }
  const char* end = entry.outcome == Outcome::oom       ? "ran out of memory"
                    : entry.outcome == Outcome::timeout ? "ran out of time"
                                                        : "failed";
  return concat(end, " after ", span, cpus > 0 ? " on " + counted(cpus, "CPU") : "",
                entry.gpus > 0 ? " with " + counted(entry.gpus, "GPU") : "");
}

}  // namespace

void Waste::add(const Entry& entry, const Hours& hours, const config::Prices& prices, double part) {
  const double core = part * prices.core_hour.value_or(0);
  const double gpu = part * prices.gpu_hour.value_or(0);
  const double memory = part * prices.memory_gib_hour.value_or(0);
  const double all = core * hours.requested_cpu.value_or(0) + gpu * hours.gpu.value_or(0) +
                     memory * hours.memory_gib.value_or(0);
  given += all;
  std::array<double, kWasteKinds.size()> amounts{};
  if (was_in_vain(entry)) {
    amounts[kFailedRuns] = all;
  } else {
    amounts[kIdleCpus] = core * beyond_reason(hours.wasted_cpu, hours.requested_cpu);
    amounts[kIdleGpus] = gpu * beyond_reason(hours.idle_gpu, hours.gpu);
    // Advice adds a margin to the need, and that is not waste.
    const auto& limit = hours.memory_gib;
    if (const auto& unused = hours.wasted_memory_gib;
        unused && limit && kMargin * (*limit - *unused) <= kWorthReducing * *limit) {
      amounts[kUnusedMemory] = memory * *unused;
    }
  }
  for (size_t kind = 0; kind < parts.size(); ++kind) {
    parts[kind].amount += amounts[kind];
    if (amounts[kind] <= parts[kind].most) continue;
    parts[kind].most = amounts[kind];
    parts[kind].job = entry.shown_id.empty() ? to_string(entry.id) : std::string(entry.shown_id);
    parts[kind].finding = finding_of(entry, hours, kind);
  }
}

double Waste::amount() const {
  double sum = 0;
  for (const Part& part : parts) sum += part.amount;
  return sum;
}

size_t Waste::largest() const {
  return std::ranges::max_element(parts, {}, &Part::amount) - parts.begin();
}

}  // namespace pinfold::accounting
