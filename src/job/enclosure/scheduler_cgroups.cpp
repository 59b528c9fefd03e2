// A job in cgroups that its scheduler has made. Pinfold sets no limit there, and moves in only
// login sessions. At Finish it empties and removes them. The scheduler's supervisors may live
// inside: they are no rogues, and get no signal.
#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "cgroup/counters.h"
#include "cgroup/foreign.h"
#include "cgroup/kill.h"
#include "cgroup/leaf.h"
#include "cgroup/limits.h"
#include "cgroup/members.h"
#include "cgroup/waiting.h"
#include "cgroup/walk.h"
#include "device/access.h"
#include "job/enclosure/enclosure.h"

namespace pinfold::job {
namespace {

// The scheduler may set limits on the leaf too, and removes it with its counters.
void save_leaf_counters(Job& job, const cgroup::Tree& leaf) {
  const Usage counted = cgroup::read_counters(leaf);
  if (counted.oom_kills > 0U && counted.limit_exceeded == true) {
    job.progress().usage.limit_exceeded = true;
  }
  save_oom_kills(job, leaf);
}

// On cgroup v2, a step has a cgroup for its supervisor. On v1, no supervisor's CPU time is counted.
std::optional<std::array<Duration, 2>> supervisor_time_in(const Job& job, const std::string& step) {
  const auto leaf = job.tree.open_child(step);
  const auto own = leaf ? leaf->open_child("slurm") : leaf.error();
  if (!own || own->unified() == nullptr) return std::nullopt;
  const Usage used = cgroup::read_cpu_time(*own);
  if (!used.user_time || !used.system_time) return std::nullopt;
  return std::array{*used.user_time, *used.system_time};
}

// A step without tasks never leaves, so it is read whenever another does.
void save_supervisor_times(Job& job, const std::string& ended_step) {
  auto& saved = job.progress().supervisor_times;
  saved.erase(ended_step);
  for (auto& [step, times] : saved) {
    if (!step.empty()) times = supervisor_time_in(job, step).value_or(times);
  }
  if (const auto times = supervisor_time_in(job, ended_step)) {
    saved[""][0] += (*times)[0];
    saved[""][1] += (*times)[1];
  }
}

class SchedulerCgroups final : public Enclosure {
 public:
  [[nodiscard]] bool is_ours() const override { return false; }

  [[nodiscard]] CgroupPlace place_of(const ledger::Record& record) const override {
    return {record.observed->parent, record.observed->name};
  }

  Result<Variables> build(Job& job, const std::vector<Device>& devices,
                          bool /*best_effort*/) const override {
    const auto [parent, name] = place_of(job.record());
    job.tree = TRY(cgroup::Tree::open(parent, name));
    const Status pinned = cgroup::pin(job.tree);
    // The scheduler removes it when the job is cancelled.
    if (!job.tree.exists() || (!pinned && cgroup::vanished(pinned.error()))) {
      return make_error(ErrorKind::gone, concat("its cgroup ", name, " is gone"));
    }
    TRY(pinned);

    const Grant& grant = job.record().grant;
    const Grant in_force = cgroup::read_grant(job.tree);
    if (!grant.floats && (in_force.cpus.empty() || !grant.cpus.contains(in_force.cpus))) {
      job.progress().unenforced.emplace_back("cpus");
    }
    if (grant.memory && !in_force.memory) job.progress().unenforced.emplace_back("memory");
    return device::environment(devices, grant.devices, true);
  }

  Status undo(Job& job, Duration /*deadline*/) const override { return cgroup::unpin(job.tree); }

  Status admit(Job& job, const Entry& entry, TaskLeaf& task) const override {
    if (entry.is_session) {
      task.leaf_name = cgroup::kSessions;
      task.leaf = TRY(job.tree.ensure_child(task.leaf_name));
      return {};
    }
    if (!entry.scheduler_leaf) return check_is_ours(job);
    TRY(add_supervisor(job, entry.supervisor));
    task.leaf_name = *entry.scheduler_leaf;
    if (const auto times =
            entry.processes.empty() ? supervisor_time_in(job, task.leaf_name) : std::nullopt) {
      job.progress().supervisor_times[task.leaf_name] = *times;
    }
    // The scheduler tells a task its devices.
    std::erase_if(task.setup.environment,
                  [](const auto& variable) { return !variable.first.starts_with("PINFOLD_"); });
    return {};
  }

  Status place(Job& job, const Entry& entry, TaskLeaf& task) const override {
    if (!entry.is_session) return {};
    for (const pid_t pid : entry.processes) TRY(cgroup::attach(job.tree, task.leaf, pid));
    return {};
  }

  Status open_leaf(const Job& job, TaskLeaf& task) const override {
    task.leaf = TRY(job.tree.open_child(task.leaf_name));
    // On cgroup v2 the processes may be one level further down, apart from their supervisor.
    cgroup::Tree inner = TRY(task.leaf.open_child("user"));
    if (inner.exists()) task.leaf = std::move(inner);
    return {};
  }

  // The scheduler is about to kill the leftovers, so they are only named.
  Result<report::Rogues> release(Job& job, const TaskLeaf& task, Leftovers /*leftovers*/,
                                 bool is_repeat) const override {
    Result<cgroup::ProcessList> found = cgroup::ProcessList{};
    if (!is_repeat) {
      cgroup::wait_for_new_processes(task.leaf);
      found = cgroup::list_processes(task.leaf, live_supervisors(job));
      if (found) job.progress().rogues.add(*found);
      save_leaf_counters(job, task.leaf);
      save_supervisor_times(job, task.leaf_name);
    }
    TRY(job.save());
    cgroup::ProcessList rogues = TRY(std::move(found));
    return report::Rogues{rogues.count, std::move(rogues.processes)};
  }

  // The supervisors must live to tell their scheduler, and they clear away what this round misses.
  Status send_signal(Job& job, int signal) const override {
    return cgroup::signal_members(job.tree.tracker(), signal, live_supervisors(job));
  }

  // A supervisor is inside before it has made itself known, and it runs as root.
  Status signal_tasks(Job& job, int signal) const override {
    std::vector<pid_t> spared = live_supervisors(job);
    for (const pid_t pid : TRY(cgroup::processes(job.tree))) {
      const auto status = proc::status(pid);
      if (status && status->uid == 0 && job.record().uid != 0U) spared.push_back(pid);
    }
    return cgroup::signal_members(job.tree.tracker(), signal, spared);
  }

  void await_supervisors(const Job& job) const override {
    const auto have_left = [&] {
      const std::vector<pid_t> alive = live_supervisors(job);
      return alive.empty() || std::ranges::none_of(job.tree.groups(), [&](const auto& group) {
               const std::vector<pid_t> inside = cgroup::processes(group.directory).value_or({});
               return std::ranges::find_first_of(inside, alive) != inside.end();
             });
    };
    const Duration deadline = uptime() + job.host->config().kill_timeout;
    static_cast<void>(cgroup::back_off_until(have_left, deadline));
  }

  // A leaf whose kills were saved is counted by the kernel too, until the scheduler removes it.
  [[nodiscard]] uint64_t total_oom_kills(uint64_t counted, uint64_t saved) const override {
    return std::max(counted, saved);
  }
};

}  // namespace

const Enclosure& scheduler_cgroups() {
  static constexpr SchedulerCgroups kEnclosure;
  return kEnclosure;
}

Status check_is_ours(const Job& job) {
  if (enclosure_of(job.record()).is_ours()) return {};
  return Error{concat("job ", job.record().id, " is in its scheduler's cgroups"),
               "use the scheduler's own command", EPERM, ErrorKind::bad_request};
}

}  // namespace pinfold::job
