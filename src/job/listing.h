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
};

[[nodiscard]] Listing describe(const Job& job);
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

// The second in which a job was last added or removed.
[[nodiscard]] std::optional<time_t> last_job_change(const Host& host);

void to_json(Json& json, const Listing& listing);
// The same as one line of text.
[[nodiscard]] std::string encode(const Listing& listing);

}  // namespace pinfold::job
