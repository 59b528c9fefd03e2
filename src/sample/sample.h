// What one job uses at one moment. The sources in sources.h fill it in, and the reducers in
// reducers.h turn a run's samples into the figures of its report.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "cgroup/memory_reading.h"
#include "device/tally.h"
#include "resource/timeline.h"
#include "resource/usage.h"

namespace pinfold::sample {

// A figure stays unknown until a source has added it.
struct Sample {
  Duration time{};  // since boot
  Gauges gauges;
  std::map<std::string, device::Load> gpus;  // by device id
  std::optional<cgroup::MemoryReading> memory;
  Bytes largest_mapping;  // the file pages that one of the job's processes has mapped
  Bytes all_mappings;     // the sum over its processes, which may count a page many times
  // At least so much have its processes gained since the last sample, whatever others have freed.
  Bytes gained_anonymous;
  Bytes gained_mappings;
  Usage totals;  // since the job's start
  // The live ones. Their count and CPU time are what they have gained, and their peak is of now.
  std::vector<Program> programs;
};

}  // namespace pinfold::sample
