// The timelines of a run's hosts on one axis of time, in seconds since the run began.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/read/runs.h"
#include "report/story/chart.h"

namespace pinfold::story {

struct GpuRecording {
  std::string name;  // as gpu_name() gives it
  Steps busy;        // percent
  Steps memory;
  std::optional<Bytes> capacity;  // of the job's share, or else of the card
};

// A host without a timeline has no steps.
struct HostRecording {
  const report::Report* report = nullptr;
  std::string name;
  double start = 0;
  Steps cpus;
  Steps held;
  Steps read;
  Steps written;
  Steps cpu_stall;
  Steps memory_stall;
  Steps io_stall;
  std::vector<GpuRecording> gpus;
};

// It points into its Run.
struct Recording {
  std::optional<Timestamp> start;
  double length = 0;
  double suspended = 0;  // a report does not say when
  bool running = false;
  bool has_all_hosts = true;
  std::vector<HostRecording> hosts;

  // In local time, with the date if the run touched two days: "14:02 CET", "2026-01-05 14:02 CET".
  [[nodiscard]] std::string clock(double at) const;
  // " on node2", or nothing if there is one host.
  [[nodiscard]] std::string on(const HostRecording& host) const;
};

[[nodiscard]] Recording recording_of(const accounting::Run& run);

// "GPU 2" where its number is known, or else its id. With its host, if the run has several.
[[nodiscard]] std::string gpu_name(const accounting::Run& run, const report::Report& host,
                                   const std::string& id);

// The parts of `steps` between two moments.
[[nodiscard]] Steps between(const Steps& steps, double from, double to);
// The time that they cover.
[[nodiscard]] double time_of(const Steps& steps);
// Weighted by time.
[[nodiscard]] std::optional<double> mean_of(const Steps& steps);

// One value for each of `count` equal parts of `length`. Each step shows in the part that has its
// middle, and the highest wins there, so that no peak is lost.
[[nodiscard]] Curve narrowed(const Steps& steps, double length, size_t count);

}  // namespace pinfold::story
