#include "agent/history.h"

#include <utility>

namespace pinfold::agent {
namespace {

// A period is no longer than its age divided by this.
constexpr int kResolution = 20;

Period attribute(const device::Reading& reading, const Occupancy& occupancy, Duration span) {
  Period summary{.span = span, .health = reading.health};
  if (reading.memory_used) summary.memory_used.add(reading.memory_used->count, span);
  summary.utilization.add(reading.utilization, span);
  summary.watts.add(reading.watts, span);
  summary.celsius.add(reading.celsius, span);

  std::map<JobRun, device::Load> loads;
  if (const auto granted = occupancy.granted.find(reading.id); granted != occupancy.granted.end()) {
    for (const JobRun& run : granted->second) {
      loads[run] = {};
      summary.jobs[run].granted = true;
    }
  }
  device::Load outside_jobs;
  for (const device::ProcessReading& process : reading.processes) {
    const auto holder = occupancy.processes.find(process.pid);
    (holder == occupancy.processes.end() ? outside_jobs : loads[holder->second]).add(process);
  }
  for (const auto& [run, load] : loads) summary.jobs[run].tally.add(reading, load, span);
  summary.unattributed.add(reading, outside_jobs, span);
  return summary;
}

}  // namespace

void Period::append(const Period& later) {
  span += later.span;
  memory_used.merge(later.memory_used);
  utilization.merge(later.utilization);
  watts.merge(later.watts);
  celsius.merge(later.celsius);
  if (later.joules) joules = joules.value_or(0) + *later.joules;
  if (later.health) health = later.health;
  for (const auto& [run, use] : later.jobs) {
    Use& sum = jobs[run];
    sum.tally.merge(use.tally);
    sum.granted = sum.granted || use.granted;
  }
  unattributed.merge(later.unattributed);
}

void History::add(const std::vector<device::Reading>& readings, const Occupancy& occupancy,
                  Duration now, Duration span) {
  for (const device::Reading& reading : readings) {
    Track& track = tracks_[reading.id];
    track.awaited += span;
    if (reading.late) continue;
    const Duration covered = std::exchange(track.awaited, {});
    Period summary = attribute(reading, occupancy, covered);
    summary.joules = device::energy_since(track.last_joules, reading, covered);
    track.entries.push_back({now, std::move(summary)});
  }
  for (auto& [id, track] : tracks_) compact(track.entries, now);
  std::erase_if(tracks_, [](const auto& track) { return track.second.entries.empty(); });
}

void History::compact(std::vector<Entry>& entries, Duration now) {
  size_t kept = 0;
  for (Entry& entry : entries) {
    if (now - entry.end >= kLongestPeriod) continue;
    Entry* const last = kept == 0 ? nullptr : &entries[kept - 1];
    if (last != nullptr &&
        entry.end - (last->end - last->summary.span) <= (now - entry.end) / kResolution) {
      last->summary.append(entry.summary);
      last->end = entry.end;
    } else if (&entries[kept++] != &entry) {
      entries[kept - 1] = std::move(entry);
    }
  }
  entries.resize(kept);
}

Period History::recall(const std::string& device, Duration now, Duration period) const {
  Period sum;
  const auto track = tracks_.find(device);
  if (track == tracks_.end()) return sum;
  for (const Entry& entry : track->second.entries) {
    if (entry.end > now - period) sum.append(entry.summary);
  }
  return sum;
}

}  // namespace pinfold::agent
