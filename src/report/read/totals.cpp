#include "report/read/totals.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "base/units.h"

namespace pinfold::accounting {
namespace {

// In the order of Key.
constexpr std::array<std::string_view, 3> kKeys{"user", "account", "host"};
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

Hours& Hours::operator+=(const Hours& other) {
  for (const auto& [name, member] : kHoursFields) {
    if (const auto& more = other.*member) this->*member = (this->*member).value_or(0) + *more;
  }
  return *this;
}

Total& Total::operator+=(const Total& other) {
  reports += other.reports;
  failed += other.failed;
  unmeasured += other.unmeasured;
  hours += other.hours;
  for (size_t i = 0; i < by_outcome.size(); ++i) by_outcome[i] += other.by_outcome[i];
  return *this;
}

Result<Key> parse_key(std::string_view text) {
  const auto* found = std::ranges::find(kKeys, text);
  if (found != kKeys.end()) return static_cast<Key>(found - kKeys.begin());
  return Error{concat("cannot sum by ", quote(text)), "choose from " + join(kKeys, ", "), EINVAL};
}

std::string to_string(Key key) {
  return std::string(kKeys[static_cast<size_t>(key)]);
}

void Totals::add(const Entry& entry) {
  const std::string_view name =
      key == Key::user ? entry.user : (key == Key::account ? entry.account : entry.host);
  auto group = groups.find(name);
  if (group == groups.end()) group = groups.emplace(name, Total{}).first;
  const Hours hours = Hours::of(entry);
  group->second += {1, entry.failed() ? 1U : 0U, hours.core ? 0U : 1U, hours};
  ++group->second.by_outcome[static_cast<size_t>(entry.outcome)];
}

}  // namespace pinfold::accounting
