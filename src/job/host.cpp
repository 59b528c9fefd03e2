#include "job/host.h"

#include <unistd.h>

#include <cerrno>

#include "cgroup/cpuset.h"
#include "job/job.h"
#include "ledger/ledger.h"
#include "ledger/repair.h"

namespace pinfold::job {

Result<std::unique_ptr<const Host>> Host::open(Config config) {
  auto host = std::make_unique<Host>();
  *host->store_ = TRY(ledger::Store::open(config.state_dir));
  host->store_->lock_wait = config.lock_wait;
  host->config_ = std::move(config);
  return host;
}

Host::Host() : store_(std::make_unique<ledger::Store>()) {}
Host::~Host() = default;

const std::string& Host::boot_id() const {
  return store_->boot_id;
}

Result<Directory> Host::adapter_directory(const std::string& name) const {
  return store_->top.ensure_child(name, 0700);
}

Host::Usable Host::usable(const topology::Topology& machine) const {
  const auto root = usual_root();
  const auto binding = root ? cgroup::binding_of(*root) : std::nullopt;
  const NodeSet nodes = machine.memory_nodes() - machine.gpu_nodes();
  if (!binding || binding->cpus.empty()) return {machine.cpus(), nodes};
  return {binding->cpus, nodes & binding->mems};
}

Status Host::prepare_shared_root() const {
  cgroup::Root root = TRY(cgroup::locate_root(config_.cgroup_root, cgroup::Delegation::forbidden));
  if (root.origin == cgroup::Root::Origin::caller) {
    return Error{"no cgroup is prepared for jobs", "run pinfold-setup-cgroups as root", ENOENT};
  }
  root = TRY(cgroup::prepare_root(std::move(root)));
  TRY(TRY(cgroup::Tree::open(root, ".")).ensure_child(cgroup::kSupervisors));
  return {};
}

Status Host::move_to_supervisors() const {
  const auto root = usual_root();
  return root ? cgroup::move_to_supervisors(*root, getpid()) : Status();
}

Status Host::check_caller_is_in_no_job() const {
  const auto root = usual_root();
  const auto inside = root ? job_of_caller(*root) : std::nullopt;
  return inside ? caller_is_inside(*inside) : Status();
}

std::optional<cgroup::Root> Host::usual_root() const {
  return cgroup::locate_root(config_.cgroup_root, cgroup::Delegation::forbidden).or_unknown();
}

Result<ledger::Ledger> Host::lock_ledger(const std::optional<cgroup::Root>& root,
                                         Repair repair) const {
  ledger::Ledger ledger = TRY(ledger::Ledger::lock(*store_));
  if (!ledger.is_valid() || repair == Repair::always) TRY(ledger::repair(*store_, ledger, root));
  return ledger;
}

}  // namespace pinfold::job
