// What pinfold-devices leaves in the state directory, where others read it without waiting for any
// driver. Each file is replaced whole.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/directory.h"
#include "device/account.h"
#include "job/job.h"
#include "sample/sample.h"

namespace pinfold::job {

// The job's account, in its live directory.
Status save_account(const Directory& live, const device::Account& account);
Result<device::Account> load_account(const Job& job);
// The last saved figures. Without any, the granted devices with every figure unknown.
[[nodiscard]] std::vector<device::Usage> device_usage(const Job& job);
// Adds the account's latest loads, unless they are too old for the sample's time.
void add_gpu_loads(const Job& job, const device::Account& account, sample::Sample& sample);
// The same from the saved account, for a job that was granted GPUs.
void add_gpu_loads(const Job& job, sample::Sample& sample);

// The pids on all of the host's GPUs, as any job's helper last saw them. They spare the jobs that
// have no GPU from each waking the driver to learn that they use none.
Status save_gpu_users(const ledger::Store& store, const std::vector<pid_t>& pids);
// Unset if they are older than `age`.
[[nodiscard]] std::optional<std::vector<pid_t>> gpu_users(const ledger::Store& store, Duration age);

}  // namespace pinfold::job
