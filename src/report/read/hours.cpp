#include "report/read/hours.h"

#include <algorithm>

#include "base/units.h"

namespace pinfold::accounting {
namespace {

constexpr double kHour = 3600;

double in_gib(Bytes size) {
  return static_cast<double>(size.count) / gib(1).count;
}

}  // namespace

Hours Hours::of(const Entry& entry) {
  Hours hours;
  if (entry.cpu_seconds) hours.cpu = *entry.cpu_seconds / kHour;
  if (entry.floats) {
    hours.core = hours.cpu;
    hours.idle_core = 0;
  }
  if (entry.floats && !entry.requested_cpus) {
    hours.requested_cpu = hours.cpu;
    hours.wasted_cpu = 0;
  }
  if (entry.gpus == 0) hours.gpu = hours.idle_gpu = 0;
  if (!entry.wall_seconds) return hours;

  const double wall = *entry.wall_seconds / kHour;
  const double running = entry.running_seconds().value_or(0) / kHour;
  if (const auto cpus = entry.cpus_asked_for()) {
    hours.requested_cpu = running * *cpus;
    if (hours.cpu) hours.wasted_cpu = std::max(0.0, *hours.requested_cpu - *hours.cpu);
  }
  if (!entry.floats && entry.cpus) {
    hours.core = wall * *entry.cpus;
    if (hours.cpu) hours.idle_core = std::max(0.0, running * *entry.cpus - *hours.cpu);
  }
  hours.gpu = wall * entry.gpus;
  if (entry.gpus > 0 && entry.idle_gpus) {
    hours.idle_gpu = std::max(0.0, wall * *entry.idle_gpus - (wall - running) * entry.gpus);
  }
  if (entry.memory_bytes) {
    const Bytes limit{*entry.memory_bytes};
    hours.memory_gib = wall * in_gib(limit);
    if (const auto held = entry.peak_held_bytes())
      hours.idle_memory_gib = wall * in_gib(limit - Bytes{*held});
    if (const auto needed = entry.needed_bytes() ? entry.needed_bytes() : entry.peak_held_bytes())
      hours.wasted_memory_gib = running * in_gib(limit - Bytes{*needed});
  }
  return hours;
}

void Hours::add(const Hours& other, double part) {
  for (const auto& [name, member] : kHoursFields) add_known(this->*member, other.*member, part);
}

}  // namespace pinfold::accounting
