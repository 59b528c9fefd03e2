// A job in cgroups that Pinfold makes, limits and removes. In watch mode they get no limits.
#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "cgroup/counters.h"
#include "cgroup/cpuset.h"
#include "cgroup/freezer.h"
#include "cgroup/kill.h"
#include "cgroup/leaf.h"
#include "cgroup/limits.h"
#include "device/access.h"
#include "job/enclosure/enclosure.h"
#include "ledger/repair.h"
#include "proc/affinity.h"

namespace pinfold::job {
namespace {

Status check_takes_tasks(const Job& job, const Entry& entry) {
  const JobId& id = job.record().id;
  if (entry.scheduler_leaf) {
    return make_error(ErrorKind::bad_request,
                      concat("the scheduler has begun to make cgroups during job ", id),
                      "submit it again");
  }
  if (job.progress().timed_out) {
    return Error{concat("job ", id, " has reached its time limit"),
                 "start it again with a longer limit", ETIME, ErrorKind::over_limit};
  }
  if (!cgroup::is_frozen(job.tree)) return {};
  return make_error(ErrorKind::suspended, concat("job ", id, " is suspended"),
                    concat("run 'pinfold resume --job ", id, "' first"));
}

Status bind_task(Job& job, TaskLeaf& task, const std::optional<CpuSet>& cpus) {
  const Grant& grant = job.record().grant;
  if (job.tree.with("cpuset") == nullptr && (cpus || !grant.floats)) {
    task.setup.affinity = cpus.value_or(grant.cpus);
  }
  if (!cpus) return {};
  const auto now = grant.floats ? cgroup::binding_of(job.tree) : std::nullopt;
  const CpuSet& own = now ? now->cpus : grant.cpus;
  if (!own.contains(*cpus)) {
    return make_error(ErrorKind::bad_request,
                      concat("job ", job.record().id, " does not have CPUs ", *cpus - own),
                      concat("choose from its own, which are ", own));
  }
  if (*cpus == own && !grant.floats) return {};
  TRY(cgroup::bind_leaf(job.tree, task.leaf, *cpus));
  job.progress().bindings[task.name] = *cpus;
  return {};
}

Status move_in(const Job& job, const TaskLeaf& task, pid_t pid) {
  Status moved = cgroup::attach(job.tree, task.leaf, pid);
  const auto& affinity = task.setup.affinity;
  if (moved && affinity && !proc::AffinityMask(affinity).apply(pid == getpid() ? 0 : pid)) {
    moved = os_error("set the task's CPUs");
  }
  // Its user may have killed it already. If it is the leaf that has gone, the task is outside.
  return !moved && moved.error().code == ESRCH && pid != getpid() ? Status() : moved;
}

Result<report::Rogues> kill_leftovers(Job& job, const cgroup::Tree& leaf) {
  cgroup::wait_for_new_processes(leaf);
  auto [found, stuck] = TRY(cgroup::kill_all(leaf, job.host->config().kill_timeout));
  job.progress().rogues.add(found);
  return report::Rogues{found.count, std::move(found.processes), stuck.count,
                        std::move(stuck.processes)};
}

// They run on, and nobody is told of them before the job's end.
Result<report::Rogues> name_leftovers(Job& job, const cgroup::Tree& leaf) {
  cgroup::wait_for_new_processes(leaf);
  job.progress().rogues.add(TRY(cgroup::list_processes(leaf, {})));
  return report::Rogues{};
}

Status build_without_limits(Job& job) {
  const Grant& grant = job.record().grant;
  const cgroup::Binding all = cgroup::binding_of(job.record().root).value_or(cgroup::Binding{});
  TRY(cgroup::enforce(job.tree, {.cpus = all.cpus, .mems = all.mems, .floats = true}, {}));
  for (const auto& [limit, was_asked] :
       {std::pair("cpus", !grant.floats), std::pair("memory", grant.memory.has_value()),
        std::pair("swap", grant.swap.has_value()), std::pair("pids", grant.pids.has_value()),
        std::pair("huge_pages", !grant.huge_pages.empty()),
        std::pair("idle", grant.job_class == JobClass::reclaimed),
        std::pair("devices", !grant.devices.empty())}) {
    if (was_asked) job.progress().unenforced.emplace_back(limit);
  }
  return {};
}

// A leaf that cannot be emptied stays, under the job's limits.
Status quarantine_and_remove(Job& job, const TaskLeaf& task) {
  const bool empty = cgroup::await_empty(task.leaf, {});
  if (!empty) job.progress().left_processes = true;
  const cgroup::Quarantine quarantine{job.host->config().freeze_quarantine &&
                                      is_enforced(job.record())};
  const auto drained = empty ? true : cgroup::drain(job.tree, task.leaf, quarantine);
  if (!drained || !*drained) {
    TRY(job.save());
    return drained ? Status() : drained.error();
  }
  save_oom_kills(job, task.leaf);
  if (cgroup::leaf_limit_ran_out(task.leaf)) job.progress().usage.limit_exceeded = true;
  job.progress().bindings.erase(task.name);
  TRY(job.save());
  return task.leaf.remove(uptime() + std::chrono::seconds(1));
}

class OwnCgroups final : public Enclosure {
 public:
  [[nodiscard]] bool is_ours() const override { return true; }

  [[nodiscard]] CgroupPlace place_of(const ledger::Record& record) const override {
    return {record.root, to_string(record.id)};
  }

  Result<Variables> build(Job& job, const std::vector<Device>& devices,
                          bool best_effort) const override {
    const Grant& grant = job.record().grant;
    const auto [root, name] = place_of(job.record());
    job.tree = TRY(cgroup::Tree::make(root, name));
    ledger::keep_copy(job.host->store(), job.journal, job.tree);
    if (grant.is_watched()) {
      TRY(build_without_limits(job));
      return Variables();
    }
    bool fenced = true;
    for (const auto& [limit, reason, asked] :
         TRY(cgroup::enforce(job.tree, grant, device::denied_files(devices, grant.devices)))) {
      if (asked && !best_effort) {
        return make_error(ErrorKind::unenforceable,
                          concat("cannot enforce the limit on ", limit, ": ", reason.cause),
                          concat(reason.remedy, reason.remedy.empty() ? "" : ", or ",
                                 "run without it by giving --best-effort"));
      }
      job.progress().unenforced.push_back(limit);
      if (limit == "devices") fenced = false;
    }
    return device::environment(devices, grant.devices, fenced,
                               job.host->config().devices.cuda_names);
  }

  Status undo(Job& job, Duration deadline) const override { return job.tree.remove(deadline); }

  Status admit(Job& job, const Entry& entry, TaskLeaf& task) const override {
    TRY(check_takes_tasks(job, entry));
    task.leaf_name = entry.is_session ? cgroup::kSessions : task.name;
    const bool follows_pool = job.record().grant.floats && !entry.cpus && !entry.is_session;
    using Cpuset = cgroup::Tree::Cpuset;
    auto leaf = job.tree.ensure_leaf(task.leaf_name, follows_pool ? Cpuset::parents : Cpuset::own);
    if (!leaf) {
      // Some hierarchies may have it.
      task.leaf = job.tree.open_child(task.leaf_name).value_or({});
      return leaf.error();
    }
    task.leaf = std::move(*leaf);
    if (!is_enforced(job.record())) return {};
    TRY(cgroup::show_limits(task.leaf, job.record().grant));
    return bind_task(job, task, entry.cpus);
  }

  Status place(Job& job, const Entry& entry, TaskLeaf& task) const override {
    // On cgroup v1, a kill that has not waited for our lock removes a leaf that is still empty.
    if (job.tree.unified() == nullptr && !task.leaf.tracker().directory.has("cgroup.procs")) {
      TRY(admit(job, entry, task));
    }
    // Only a supervisor that stays until the task's end can listen.
    if (job.record().grant.memory && entry.supervisor == getpid()) {
      task.oom_watch = cgroup::OomWatch(job.tree, task.leaf);
    }
    if (entry.spawn) {
      cgroup::Entrance entrance = TRY(cgroup::Entrance::open(job.tree, task.leaf));
      TRY(entry.spawn(task.setup, entrance));
      job.last_spawned = entrance.last_child();
      const ledger::Record& record = job.record();
      if (entry.spawns_supervisor &&
          (record.grant.oom_kills == OomKills::job || record.idle_gpus_end)) {
        const Status added = add_supervisor(job, entrance.last_child());
        job.log_failure(added ? job.save() : added,
                        "its scheduler's shepherd may be killed with it");
      }
      return {};
    }
    task.setup.procs_files = cgroup::procs_files(job.tree, task.leaf);
    for (const pid_t pid : entry.processes) TRY(move_in(job, task, pid));
    return {};
  }

  Status open_leaf(const Job& job, TaskLeaf& task) const override {
    task.name = task.leaf_name;
    task.leaf = TRY(job.tree.open_child(task.leaf_name));
    return {};
  }

  // A repeat finds the leaf gone, or completes what the first call left.
  Result<report::Rogues> release(Job& job, const TaskLeaf& task, Leftovers leftovers,
                                 bool /*is_repeat*/) const override {
    const auto deal_with = is_enforced(job.record()) ? kill_leftovers : name_leftovers;
    auto rogues = leftovers == Leftovers::kill ? deal_with(job, task.leaf) : report::Rogues{};
    TRY(quarantine_and_remove(job, task));
    return rogues;
  }

  Status send_signal(Job& job, int signal) const override {
    if (signal != SIGKILL) return cgroup::signal_all(job.tree, signal);
    const cgroup::ProcessList stuck =
        TRY(cgroup::kill_all(job.tree, job.host->config().kill_timeout)).stuck;
    if (stuck.count == 0) return {};
    return Error{concat("job ", job.record().id, " has ",
                        counted(stuck.count, "process that is", "processes that are"),
                        " stuck, such as process ", stuck.processes.front().pid),
                 "they cannot be killed until their system calls return", EBUSY};
  }

  Status signal_tasks(Job& job, int signal) const override {
    TRY(cgroup::signal_all(job.tree, signal, live_supervisors(job)));
    if (signal != SIGKILL) return {};
    // An earlier try may have been killed while it had the job frozen.
    return cgroup::freezer_of(job.tree) == nullptr ? Status() : cgroup::thaw_every_level(job.tree);
  }

  // They stay outside, or are killed with the job.
  void await_supervisors(const Job& /*job*/) const override {}

  [[nodiscard]] uint64_t total_oom_kills(uint64_t counted, uint64_t saved) const override {
    return counted + saved;
  }
};

}  // namespace

const Enclosure& own_cgroups() {
  static constexpr OwnCgroups kEnclosure;
  return kEnclosure;
}

}  // namespace pinfold::job
