#include "job/device_files.h"

#include "base/sealed_file.h"
#include "sample/sources.h"

namespace pinfold::job {
namespace {

constexpr Format kAccount{"device-account", 1};
constexpr Format kUsers{"gpu-users", 1};

}  // namespace

Status save_account(const Directory& live, const device::Account& account) {
  return save_sealed(live, kAccount, account);
}

Result<device::Account> load_account(const Job& job) {
  return load_sealed<device::Account>(job.host->store().live_path(job.record().id), kAccount);
}

std::vector<device::Usage> device_usage(const Job& job) {
  if (job.progress().among_gpus) {
    if (const auto account = load_account(job)) return account->usage();
  }
  return device::Account::open(job.record().grant, {}).usage();
}

void add_gpu_loads(const Job& job, const device::Account& account, sample::Sample& sample) {
  // An older account means that a driver is blocking the helper.
  const Config& config = job.host->config();
  sample::add_gpus(sample, account, 2 * config.sample_interval + config.devices.driver_timeout);
}

void add_gpu_loads(const Job& job, sample::Sample& sample) {
  if (!job.progress().among_gpus || job.record().grant.devices.empty()) return;
  if (const auto account = load_account(job)) add_gpu_loads(job, *account, sample);
}

Status save_gpu_users(const ledger::Store& store, const std::vector<pid_t>& pids) {
  return save_sealed(store.top, kUsers, Json::array({uptime(), pids}));
}

std::optional<std::vector<pid_t>> gpu_users(const ledger::Store& store, Duration age) {
  auto seen = load_sealed<std::pair<Duration, std::vector<pid_t>>>(store.top.path(), kUsers);
  if (!seen || seen->first > uptime() || seen->first + age < uptime()) return std::nullopt;
  return std::move(seen->second);
}

}  // namespace pinfold::job
