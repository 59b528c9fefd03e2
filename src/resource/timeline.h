// The history of a run on one host: what it used when, and which programs used it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "base/units.h"

namespace pinfold {

// One value for each point of a timeline. It is empty if the host cannot measure the figure.
using Curve = std::vector<std::optional<double>>;

struct GpuTimeline {
  std::string id;
  Curve utilization;  // mean, in percent
  Curve memory;       // maximum, in bytes
};

// Point i begins `start + i * interval` after the run's start. The last one ends with the run.
struct Timeline {
  Duration start{};
  Duration interval{};
  size_t points = 0;
  Curve cpus;     // mean
  Curve held;     // maximum, in bytes
  Curve read;     // mean, in bytes a second
  Curve written;  // the same
  // The percentage of the time in which some task waited.
  Curve cpu_stall;
  Curve memory_stall;
  Curve io_stall;
  std::vector<GpuTimeline> gpus;
};

// The processes of one name.
struct Program {
  std::string name;
  uint64_t count = 0;
  Duration cpu_time{};
  Bytes peak_held;     // of all of them at one moment
  Duration peak_at{};  // since the run's start
};

// A process that the kernel killed for memory. Only the kernel's log says which it was.
struct OomVictim {
  Duration at{};  // since the run's start
  std::optional<std::string> name;
  std::optional<pid_t> pid;
  std::optional<Bytes> held;
};

void to_json(Json& json, const Timeline& timeline);
void from_json(const Json& json, Timeline& timeline);
void to_json(Json& json, const Program& program);
void from_json(const Json& json, Program& program);
void to_json(Json& json, const OomVictim& victim);
void from_json(const Json& json, OomVictim& victim);

}  // namespace pinfold
