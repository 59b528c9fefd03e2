#include "device/tally.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pinfold::device {
namespace {

// A double holds whole numbers of bytes exactly up to 8 PiB.
std::optional<Bytes> to_bytes(std::optional<double> count) {
  if (!count) return std::nullopt;
  return Bytes{static_cast<uint64_t>(std::round(std::clamp(*count, 0.0, 0x1p63)))};
}

}  // namespace

void Series::add(std::optional<double> figure, Duration span) {
  if (figure) merge({figure, *figure * pinfold::seconds(span), pinfold::seconds(span)});
}

void Series::merge(const Series& other) {
  peak = std::max(peak, other.peak);
  integral += other.integral;
  seconds += other.seconds;
}

std::optional<double> Series::mean() const {
  return seconds > 0 ? integral / seconds : peak;
}

void Load::add(const ProcessReading& process) {
  ++processes;
  if (process.memory) memory = memory.value_or(Bytes()) + *process.memory;
  if (process.utilization) {
    utilization = std::min(utilization.value_or(0) + *process.utilization, 100.0);
  }
}

Load Load::or_idle(const Reading& reading) const {
  Load load = *this;
  if (processes > 0) return load;
  if (!memory && reading.lists_memory) load.memory = Bytes();
  if (!utilization && reading.lists_utilization) load.utilization = 0;
  return load;
}

void UseTally::Part::add(const Load& load, std::optional<double> figure, bool listed,
                         Duration span) {
  if (figure) {
    used.add(figure, span);
  } else if (load.processes > 0 || !listed) {
    seen_unknown = true;
  } else {
    seen_idle = true;
    idle_seconds += seconds(span);
  }
}

void UseTally::Part::merge(const Part& other) {
  used.merge(other.used);
  idle_seconds += other.idle_seconds;
  seen_idle |= other.seen_idle;
  seen_unknown |= other.seen_unknown;
}

Series UseTally::Part::series() const {
  Series whole = used;
  if (seen_idle && (used.peak || !seen_unknown)) whole.merge({0, 0, idle_seconds});
  return whole;
}

void UseTally::add(const Reading& reading, const Load& load, Duration span) {
  const auto bytes = load.memory ? std::optional<double>(load.memory->count) : std::nullopt;
  memory.add(load, bytes, reading.lists_memory, span);
  utilization.add(load, load.utilization, reading.lists_utilization, span);
}

void UseTally::merge(const UseTally& other) {
  memory.merge(other.memory);
  utilization.merge(other.utilization);
}

Figures UseTally::figures() const {
  return figures_of(memory.series(), utilization.series());
}

Figures figures_of(const Series& bytes, const Series& percent) {
  Figures figures{to_bytes(bytes.peak), to_bytes(bytes.mean()), percent.mean()};
  if (percent.peak) {
    figures.busy = std::chrono::round<std::chrono::milliseconds>(
        std::chrono::duration<double>(percent.integral / 100));
  }
  return figures;
}

std::optional<double> energy_since(std::optional<double>& last_joules, const Reading& reading,
                                   Duration span) {
  if (reading.joules) {
    const std::optional<double> before = std::exchange(last_joules, reading.joules);
    if (!before) return std::nullopt;
    return *reading.joules >= *before ? *reading.joules - *before : *reading.joules;
  }
  // A counter that is silent for now will make up for the gap.
  if (last_joules || !reading.watts) return std::nullopt;
  return *reading.watts * seconds(span);
}

}  // namespace pinfold::device
