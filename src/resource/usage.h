// What a job uses and has used. A figure that this host cannot measure stays unset.
// resource/figures.h says where each is shown.
#pragma once

#include <optional>

#include "base/json_fwd.h"
#include "base/units.h"
#include "resource/request.h"

namespace pinfold {

// Time in which some, or all, of the job's runnable tasks waited for a resource.
struct Stall {
  std::optional<Duration> some;
  std::optional<Duration> full;

  friend bool operator==(const Stall&, const Stall&) = default;
};

// What a job uses at one moment.
struct Gauges {
  std::optional<double> busy;   // CPUs, on average since an earlier sample
  std::optional<Bytes> memory;  // with page cache
  std::optional<Bytes> held;    // anonymous and shared memory, which cannot be dropped
  std::optional<Bytes> shared;  // the part of `held` that is not anonymous
  std::optional<Bytes> swap;
  std::optional<BytesByNode> held_by_node;
  std::optional<uint64_t> threads;
  std::optional<uint64_t> processes;
};

// What a job has used since its start.
struct Usage {
  std::optional<Duration> user_time;
  std::optional<Duration> system_time;
  std::optional<Duration> supervisor_time;  // the scheduler's, which the two above leave out
  std::optional<double> peak_busy;          // CPUs

  std::optional<Bytes> peak_memory;  // with page cache
  std::optional<Bytes> peak_held;    // anonymous and shared memory, which cannot be dropped
  std::optional<Bytes> peak_swap;
  std::optional<BytesByNode> peak_by_node;  // of held memory
  std::optional<uint64_t> oom_kills;
  std::optional<bool> limit_exceeded;  // whether the job's own limit caused an OOM kill
  std::optional<Bytes> left;           // shared memory that has outlived the job
  std::optional<Bytes> needed;         // a limit under which the job would have run as well
  std::optional<Bytes> refaulted;      // read again, soon after the kernel had dropped it

  std::optional<Bytes> read;
  std::optional<Bytes> written;
  Stall cpu_stall;
  Stall memory_stall;
  Stall io_stall;
  std::optional<uint64_t> peak_processes;  // threads count, as they do against the limit

  // These raise each peak to the given value, where that is higher.
  void raise_peaks(const Usage& other);
  void raise_peaks(const Gauges& now);
  friend bool operator==(const Usage&, const Usage&) = default;
};

// As the members cpu, memory, io, pressure and peak_processes of `json`, beside any others.
void to_json(Json& json, const Usage& usage);
void from_json(const Json& json, Usage& usage);

}  // namespace pinfold
