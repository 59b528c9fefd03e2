// What the PAM adapter asks of the schedulers' adapters.
//
// A job starts on a host with its first task there, and only that task is told the job's limits. So
// a job that reaches a host by ssh alone has not started yet. Its scheduler is then asked to run a
// task that does nothing.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/config.h"
#include "hook/hook.h"
#include "proc/account.h"
#include "resource/job_id.h"

namespace pinfold {

// A running or suspended job to which the scheduler has given this host.
struct Allocation {
  JobId id;
  Timestamp start;
  std::vector<std::string> hosts;
  hook::Call first_task;  // for the job's user to run; without a command if there is no way
  bool is_suspended = false;
};

struct SessionScheduler {
  std::string_view name;  // as in a job's origin
  // Empty where this scheduler's daemon does not run.
  Result<std::vector<Allocation>> (*allocations)(const Config& config, const proc::Account& user);
  // "NAME=value", for the variables by which the scheduler's commands know the job.
  std::vector<std::string> (*variables)(const JobId& id, const std::string& shown_id);
};

// Defined in execd_plugin/tools.cpp.
[[nodiscard]] std::span<const SessionScheduler> session_schedulers();

// A login waits for this, so it is short.
inline constexpr Duration kLongestJobQuery = std::chrono::seconds(15);

}  // namespace pinfold
