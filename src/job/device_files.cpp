#include "job/device_files.h"

#include "base/json.h"
#include "base/seal.h"

namespace pinfold::job {
namespace {

// Each file is named for its kind.
constexpr Format kAccount{"device-account", 1};
constexpr Format kUsers{"gpu-users", 1};

Status save(const Directory& directory, Format format, const Json& json) {
  return directory.replace(std::string(format.kind), seal(format, dump(json)), 0600);
}

template <typename T>
Result<T> load(const std::string& directory, Format format) {
  const std::string text = TRY(read_file(concat(directory, '/', format.kind)));
  return decode<T>(TRY(unseal(format, text)));
}

}  // namespace

Status save_account(const Directory& live, const device::Account& account) {
  return save(live, kAccount, account);
}

Result<device::Account> load_account(const Job& job) {
  return load<device::Account>(job.host->store().live_path(job.record().id), kAccount);
}

std::vector<device::Usage> device_usage(const Job& job) {
  if (job.progress().among_gpus) {
    if (const auto account = load_account(job)) return account->usage();
  }
  return device::Account::open(job.record().grant, {}).usage();
}

Status save_gpu_users(const ledger::Store& store, const std::vector<pid_t>& pids) {
  return save(store.top, kUsers, Json::array({uptime(), pids}));
}

std::optional<std::vector<pid_t>> gpu_users(const ledger::Store& store, Duration age) {
  auto seen = load<std::pair<Duration, std::vector<pid_t>>>(store.top.path(), kUsers);
  if (!seen || seen->first > uptime() || seen->first + age < uptime()) return std::nullopt;
  return std::move(seen->second);
}

}  // namespace pinfold::job
