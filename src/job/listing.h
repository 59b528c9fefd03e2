// The live jobs as people and programs see them. Taking a listing locks nothing.
#pragma once

#include <ctime>
#include <functional>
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
  std::string host;
};

[[nodiscard]] Listing describe(const Job& job);
// The mean since the listing of the same run among `earlier`, or else since the job's start.
template <typename Listings>
[[nodiscard]] std::optional<double> busy_cpus(const Listing& now, const Listings& earlier) {
  if (!now.cpu_time || !now.wall_time) return std::nullopt;
  Duration used = *now.cpu_time;
  Duration span = *now.wall_time;
  for (const Listing& then : earlier) {
    if (then.record.run_id != now.record.run_id || !then.cpu_time || !then.wall_time) continue;
    used -= *then.cpu_time;
    span -= *then.wall_time;
  }
  return span > Duration{} ? std::optional(seconds(used) / seconds(span)) : std::nullopt;
}
// The id as its user knows it from the scheduler.
[[nodiscard]] std::string scheduler_id(const Listing& listing);
// In the order of their ids.
Result<std::vector<Listing>> describe_all(const Host& host);

// For a long-lived process, which carries on without a job that it cannot read. These two log such
// a job, unless it has ended.
//
// The job, if `wanted` accepts its record. Any other job is neither opened nor repaired.
[[nodiscard]] std::optional<Job> open_if(const Host& host, const JobId& id,
                                         const std::function<bool(const ledger::Record&)>& wanted);
// The records of those of `ids` that were started in this boot.
[[nodiscard]] std::vector<ledger::Record> records_of(const Host& host,
                                                     const std::vector<JobId>& ids);

void to_json(Json& json, const Listing& listing);
// The same as one line of text.
[[nodiscard]] std::string encode(const Listing& listing);
// It restores only what the JSON has.
void from_json(const Json& json, Listing& listing);

}  // namespace pinfold::job
