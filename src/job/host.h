// What every step of the life cycle works with: the site's settings, the state directory and the
// cgroup root.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/directory.h"
#include "base/id_set.h"
#include "base/result.h"
#include "config/config.h"
#include "topology/topology.h"

// Only declared, so that an adapter cannot reach into them.
namespace pinfold::cgroup {
struct Root;
}
namespace pinfold::ledger {
class Ledger;
struct Store;
}  // namespace pinfold::ledger

namespace pinfold::job {

class Host {
 public:
  // Jobs point to their Host, so it stays where it is.
  static Result<std::unique_ptr<const Host>> open(Config config);
  Host();
  ~Host();

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const std::string& boot_id() const;
  // A directory in state_dir, closed to other users, for an adapter's own files.
  Result<Directory> adapter_directory(const std::string& name) const;

  // What the cgroup root has of the machine.
  struct Usable {
    CpuSet cpus;
    NodeSet nodes;
  };
  [[nodiscard]] Usable usable(const topology::Topology& machine) const;

  // Makes the cgroup root ready. Fails unless it is the same one for every caller.
  Status prepare_shared_root() const;
  // Moves this process to the root's supervisors/, if there is one. There a restart of the daemon
  // that started it does not reach it, and no job's limits apply.
  Status move_to_supervisors() const;
  // EDEADLK if this process is inside a job.
  Status check_caller_is_in_no_job() const;

  // The rest is for the core.

  [[nodiscard]] const ledger::Store& store() const { return *store_; }
  // Where new jobs would go, if that can be told without making anything.
  [[nodiscard]] std::optional<cgroup::Root> usual_root() const;

  enum class Repair : bool { if_invalid, always };
  // The ledger, locked and valid. `root` is where to look for jobs that it has lost.
  Result<ledger::Ledger> lock_ledger(const std::optional<cgroup::Root>& root,
                                     Repair repair = Repair::if_invalid) const;

 private:
  Config config_;
  std::unique_ptr<ledger::Store> store_;
};

}  // namespace pinfold::job
