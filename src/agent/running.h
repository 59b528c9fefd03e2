// The agent's part in showing running jobs on other hosts: it writes this host's to the delivery
// directory, and reads those of the others for its callers.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "agent/server.h"
#include "status/running.h"

namespace pinfold::agent {

// Writes every running_interval. It returns at once if the site does not want that.
void share_running_jobs(const Config& config);

// Keeps what it has read for a while, so that no caller can load the shared file system.
class OtherHosts {
 public:
  explicit OtherHosts(const Config& config) : config_(config) {}

  // The jobs that `peer` may see. Calls can overlap.
  [[nodiscard]] std::shared_ptr<const status::Running> jobs_for(const Peer& peer);

 private:
  struct Kept {
    Duration until{};
    std::shared_ptr<const status::Running> running;
  };

  const Config& config_;
  std::mutex mutex_;
  std::map<uid_t, Kept> kept_;
};

// Whose jobs `peer` may see. Root sees everyone's.
[[nodiscard]] inline std::optional<uid_t> only_user(const Peer& peer) {
  return peer.uid == 0 ? std::nullopt : std::optional(peer.uid);
}

}  // namespace pinfold::agent
