// The live jobs as people and programs see them. Taking a listing locks nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "base/result.h"
#include "device/usage.h"
#include "job/job.h"
#include "sample/sample.h"

namespace pinfold::job {

// A "lost" job was started in an earlier boot.
inline constexpr const char* kStates[] = {"starting", "running", "suspended",
                                          "ending",   "stuck",   "lost"};

struct Listing {
  ledger::Record record;
  std::string state;  // one of kStates
  std::optional<std::string> command;
  bool degraded = false;
  CpuSet cpus;  // in force now, where the grant has those of the start
  std::optional<Duration> wall_time;
  std::optional<uint64_t> processes;
  std::optional<Duration> cpu_time;
  std::optional<Bytes> held_memory;
  std::vector<device::Usage> devices;  // so far
  Usage usage;                         // so far
  sample::Sample sample;               // now, from every source
};

[[nodiscard]] Listing describe(const Job& job);
// In the order of their ids.
Result<std::vector<Listing>> describe_all(const Host& host);

void to_json(Json& json, const Listing& listing);
// The same as one line of text.
[[nodiscard]] std::string encode(const Listing& listing);

}  // namespace pinfold::job
