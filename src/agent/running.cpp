#include "agent/running.h"

#include <algorithm>
#include <thread>

#include "base/log.h"
#include "base/sealed_file.h"

namespace pinfold::agent {
namespace {

// The users for whom this host has a file, which an agent after a restart must still remove.
constexpr Format kSharedUsers{"shared-users", 1};
constexpr int kReadsPerInterval = 6;

class Sharer {
 public:
  explicit Sharer(const Config& config)
      : config_(config),
        users_(load_sealed<std::vector<uid_t>>(config.state_dir, kSharedUsers).value_or({})) {}

  Status share() {
    const auto host = TRY(job::Host::open(config_));
    const std::map<uid_t, status::Running> by_user = TRY(collect(*host));
    std::vector<uid_t> busy;
    std::vector<uid_t> all;
    for (const auto& [user, running] : by_user) {
      all.push_back(user);
      if (!running.jobs.empty()) busy.push_back(user);
    }
    TRY(remember(*host, all));
    Status outcome;
    for (const auto& [user, running] : by_user) {
      if (Status shared = status::share_running(config_, user, running); !shared) outcome = shared;
    }
    return outcome ? remember(*host, busy) : outcome;
  }

 private:
  Result<std::map<uid_t, status::Running>> collect(const job::Host& host) {
    std::map<uid_t, status::Running> by_user = TRY(status::running_by_user(host));
    for (const uid_t user : users_) by_user.try_emplace(user);
    std::vector<job::Listing> now;
    for (auto& [user, running] : by_user) {
      for (job::Listing& listing : running.jobs) {
        listing.sample.gauges.busy = job::busy_cpus(listing, earlier_);
        now.push_back(listing);
      }
    }
    earlier_ = std::move(now);
    return by_user;
  }

  Status remember(const job::Host& host, const std::vector<uid_t>& users) {
    if (users != users_) TRY(save_sealed(host.store().top, kSharedUsers, users));
    users_ = users;
    return {};
  }

  const Config& config_;
  std::vector<uid_t> users_;
  std::vector<job::Listing> earlier_;
};

}  // namespace

void share_running_jobs(const Config& config) {
  const Duration interval = config.delivery.running_interval;
  if (config.delivery.directory.empty() || interval == Duration{}) return;
  Sharer sharer(config);
  for (bool was_failing = false;; std::this_thread::sleep_for(interval)) {
    const Status shared = sharer.share();
    if (!std::exchange(was_failing, !shared))
      log::if_failed(shared, "other hosts cannot see this host's running jobs");
  }
}

std::shared_ptr<const status::Running> OtherHosts::jobs_for(const Peer& peer) {
  if (config_.delivery.running_interval == Duration{}) return std::make_shared<status::Running>();
  std::unique_lock lock(mutex_);
  std::erase_if(kept_, [now = uptime()](const auto& entry) { return entry.second.until <= now; });
  if (const auto found = kept_.find(peer.uid); found != kept_.end()) return found->second.running;
  // A file system that hangs must not hold up the callers whose answers are kept.
  lock.unlock();
  const auto running =
      std::make_shared<status::Running>(status::running_elsewhere(config_, only_user(peer)));
  for (const Error& trouble : running->troubles) log::warning(trouble.text());
  lock.lock();
  // Each look at a directory that hangs makes its caller wait, so those come less often.
  const int reads = running->unanswered() != nullptr ? 1 : kReadsPerInterval;
  kept_[peer.uid] = {uptime() + config_.delivery.running_interval / reads, running};
  return running;
}

}  // namespace pinfold::agent
