#include "device/fdinfo.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::device {
namespace {

using Regions = std::map<std::string_view, Bytes>;

// Takes `prefix` off `key`, if it is there.
bool consume(std::string_view& key, std::string_view prefix) {
  if (!key.starts_with(prefix)) return false;
  key.remove_prefix(prefix.size());
  return true;
}

void add_region(Regions& regions, std::string_view name, uint64_t number, std::string_view unit) {
  const int shift = unit == "KiB" || unit == "kB" ? 10 : unit == "MiB" ? 20 : 0;
  if ((shift == 0 && !unit.empty()) || number > (UINT64_MAX >> shift)) return;
  regions[name] = Bytes{number << shift};
}

std::optional<Bytes> device_memory(const Regions& regions) {
  std::optional<Bytes> own;
  std::optional<Bytes> all;
  for (const auto& [name, size] : regions) {
    all = all.value_or(Bytes()) + size;
    if (name.starts_with("vram") || name.starts_with("local")) own = own.value_or(Bytes()) + size;
  }
  return own ? own : all;
}

// How far `counter` has passed `highest`. Drivers may step a counter back for a while.
double gain(std::optional<uint64_t> counter, std::optional<uint64_t>& highest) {
  const uint64_t before = highest.value_or(0);
  if (!counter) return 0;
  highest = std::max(before, *counter);
  return static_cast<double>(*highest - before);
}

// The part of `elapsed` for which the engine worked. A new client's counters began at 0, but the
// total of cycles is a clock, which takes two readings.
std::optional<double> load(const DrmEngine& engine, DrmEngine& highest, Duration elapsed) {
  const bool has_clock = highest.total_cycles.has_value();
  const double nanoseconds = gain(engine.nanoseconds, highest.nanoseconds);
  const double cycles = gain(engine.cycles, highest.cycles);
  const double total_cycles = gain(engine.total_cycles, highest.total_cycles);
  const auto capacity = static_cast<double>(engine.capacity);
  if (engine.nanoseconds && elapsed > Duration::zero()) {
    return nanoseconds / static_cast<double>(elapsed.count()) / capacity;
  }
  if (engine.cycles && has_clock && total_cycles > 0) return cycles / total_cycles / capacity;
  return std::nullopt;
}

}  // namespace

std::optional<DrmClient> parse_fdinfo(std::string_view text) {
  DrmClient client;
  bool has_id = false;
  Regions resident;
  Regions allocated;
  for (const std::string_view line : split(text, '\n')) {
    const size_t colon = line.find(':');
    std::string_view key = line.substr(0, colon);
    if (colon == line.npos || !consume(key, "drm-")) continue;
    const auto value = words(line.substr(colon + 1));
    if (value.empty()) continue;
    if (key == "pdev") client.pci_address = value[0];
    const auto number = parse_integer<uint64_t>(value[0]);
    if (!number) continue;
    const std::string_view unit = value.size() > 1 ? value[1] : "";

    // Longer prefixes come before the ones they begin with.
    if (key == "client-id") {
      client.id = *number;
      has_id = true;
    } else if (consume(key, "engine-capacity-")) {
      client.engines[std::string(key)].capacity = std::max<uint64_t>(*number, 1);
    } else if (consume(key, "engine-")) {
      client.engines[std::string(key)].nanoseconds = number;
    } else if (consume(key, "cycles-")) {
      client.engines[std::string(key)].cycles = number;
    } else if (consume(key, "total-cycles-")) {
      client.engines[std::string(key)].total_cycles = number;
    } else if (consume(key, "resident-") || (consume(key, "memory-") && !resident.contains(key))) {
      add_region(resident, key, *number, unit);
    } else if (consume(key, "total-")) {
      add_region(allocated, key, *number, unit);
    }
  }
  if (!has_id) return std::nullopt;
  client.memory = device_memory(resident.empty() ? allocated : resident);
  return client;
}

std::vector<ProcessReading> DrmCounters::advance(const std::vector<DrmHolder>& holders,
                                                 Duration now) {
  struct Sums {
    std::optional<Bytes> memory;
    std::map<std::string_view, double> loads;
  };
  std::map<pid_t, Sums> processes;
  const Duration elapsed = now - last_time_.value_or(now);
  auto earlier = std::exchange(highest_, {});
  for (const auto& [pid, client] : holders) {
    const auto [entry, first] = highest_.try_emplace({client.pci_address, client.id});
    if (!first) continue;
    entry->second = std::move(earlier[entry->first]);
    Sums& sums = processes[pid];
    if (client.memory) sums.memory = sums.memory.value_or(Bytes()) + *client.memory;
    for (const auto& [name, engine] : client.engines) {
      if (const auto part = load(engine, entry->second[name], elapsed)) sums.loads[name] += *part;
    }
  }
  last_time_ = now;

  std::vector<ProcessReading> readings;
  for (const auto& [pid, sums] : processes) {
    ProcessReading reading{.pid = pid, .memory = sums.memory};
    for (const auto& [name, part] : sums.loads) {
      reading.utilization = std::max(reading.utilization.value_or(0), std::min(part, 1.0) * 100);
    }
    readings.push_back(reading);
  }
  return readings;
}

}  // namespace pinfold::device
