#include "cgroup/kill.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/deferred_signals.h"
#include "base/text.h"
#include "cgroup/cpu_confinement.h"
#include "cgroup/freezer.h"
#include "cgroup/members.h"
#include "cgroup/waiting.h"
#include "cgroup/walk.h"
#include "proc/stat_file.h"
#include "proc/timed_read.h"

namespace pinfold::cgroup {
namespace {

using namespace std::chrono_literals;

// How long the dying get before another round: long where none can have been missed.
constexpr Duration kPauseWhenSure = 1s;
constexpr Duration kPauseWhenUnsure = 10ms;
constexpr Duration kLongestLastLook = 2s;

constexpr Duration kLongestSettling = 250ms;
constexpr size_t kMostNewProcesses = 8;

bool is_new_and_busy(pid_t pid) {
  const auto born = proc::start_time(pid);
  if (!born || uptime() - proc::from_clock_ticks(*born) > 1s) return false;
  const auto status = proc::status(pid);
  return status && (status->state == 'R' || status->state == 'D');
}

bool v1_is_empty(const Tree& job, const Group& group) {
  const auto listed = threads(group);
  if (!listed || !listed->empty()) return false;
  // A list can miss a process that forks and exits while it is read, but rmdir cannot. The memory
  // hierarchy's leaves are spared, for their counters.
  if (&group != &job.tracker() || group.hierarchy.has("memory")) return true;
  return static_cast<bool>(remove_descendants(group.directory));
}

// Every hierarchy is asked, since a job that runs as root can leave one and stay in another.
Result<ProcessList> list_members(const Tree& job, bool frozen,
                                 const std::vector<pid_t>& spared = {}) {
  std::set<pid_t> pids;
  for (const Group& group : job.groups()) {
    const std::vector<pid_t> listed = TRY(processes(group.directory));
    pids.insert(listed.begin(), listed.end());
  }
  for (const pid_t pid : spared) pids.erase(pid);
  std::vector<pid_t> named(pids.begin(), pids.end());
  named.resize(std::min(named.size(), kMostNamed));
  return ProcessList{pids.size(), proc::describe_all(named, frozen)};
}

// Thawing wakes even a process that cannot be killed, which hides where it waits until it has run.
Result<ProcessList> list_stuck(const Tree& job) {
  const auto is_awake = [](pid_t pid) {
    const auto status = proc::status(pid);
    if (!status || status->state != 'D') return status && status->state == 'R';
    // It has that state a moment before it has left its CPU.
    return read_file(concat("/proc/", pid, "/wchan")).value_or("") == "0";
  };
  const std::vector<pid_t> pids = processes(job).value_or({});
  const auto at_rest = [&] { return std::ranges::none_of(pids, is_awake); };
  static_cast<void>(back_off_until(at_rest, uptime() + kLongestLastLook));
  return list_members(job, false);
}

Status sweep(const Tree& job) {
  for (const Group& group : job.groups()) TRY(signal_members(group, SIGKILL));
  return {};
}

// Returns whether every process must have been hit. The first round fills `found`.
Result<bool> kill_round(const Tree& job, std::optional<ProcessList>& found,
                        const OnFound& on_found) {
  const DeferredSignals until_thawed;
  const Group* freezer = freezer_of(job);
  const bool frozen =
      freezer != nullptr && freeze_briefly(job, uptime() + kLongestFreeze).value_or(false);
  std::optional<CpuConfinement> confinement;
  if (freezer == nullptr) confinement.emplace(job);

  const bool first = !found;
  if (first) found = list_members(job, frozen && !freezer->v2()).value_or({});
  if (first && on_found) on_found(*found);
  const Group* unified = job.unified();
  const bool by_kernel = unified != nullptr && unified->directory.set("cgroup.kill", "1");
  // cgroup.kill passes over a process whose first thread has left, so later rounds sweep too.
  const Status swept = by_kernel && first ? Status() : sweep(job);
  TRY(thaw_every_level(job));
  TRY(swept);
  return frozen || by_kernel;
}

}  // namespace

void ProcessList::add(const ProcessList& later) {
  count += later.count;
  for (const proc::Process& process : later.processes) {
    if (std::ranges::count(processes, process.pid, &proc::Process::pid) > 0) {
      --count;
    } else if (processes.size() < kMostNamed) {
      processes.push_back(process);
    }
  }
}

bool await_empty(const Tree& job, Duration deadline) {
  return std::ranges::all_of(job.groups(), [&](const Group& group) {
    if (group.v2()) return await_event(group.directory, "populated", "0", deadline);
    return back_off_until([&] { return v1_is_empty(job, group); }, deadline);
  });
}

Result<KillResult> kill_all(const Tree& job, Duration timeout, const OnFound& on_found) {
  if (await_empty(job, {})) return KillResult{};
  std::optional<ProcessList> found;
  std::optional<Duration> deadline;
  for (Duration pause = kPauseWhenUnsure;; pause = std::min(pause * 2, kPauseWhenSure)) {
    const bool sure = TRY(kill_round(job, found, on_found));
    if (!deadline) deadline = uptime() + timeout;
    const Duration next_round = uptime() + (sure ? std::min(kPauseWhenSure, timeout / 2) : pause);
    if (await_empty(job, std::min(*deadline, next_round))) return KillResult{std::move(*found)};
    if (uptime() < *deadline) continue;
    ProcessList stuck = TRY(list_stuck(job));
    return KillResult{std::move(*found), std::move(stuck)};
  }
}

void wait_for_new_processes(const Tree& job) {
  const std::vector<pid_t> pids = processes(job).value_or({});
  if (pids.empty() || pids.size() > kMostNewProcesses) return;
  proc::try_for(1s, [pids] {
    const auto settled = [&] { return std::ranges::none_of(pids, is_new_and_busy); };
    static_cast<void>(back_off_until(settled, uptime() + kLongestSettling));
  });
}

Result<ProcessList> list_processes(const Tree& tree, const std::vector<pid_t>& spared) {
  // On v1 that question would remove the empty cgroups, which may not be ours.
  if (tree.groups().size() == 1 && tree.unified() != nullptr && await_empty(tree, {})) {
    return ProcessList{};
  }
  std::vector<pid_t> few = spared;
  few.push_back(getpid());
  const Group* freezer = freezer_of(tree);
  bool pause = freezer != nullptr && !is_frozen(tree);
  if (pause) {
    const std::vector<pid_t> inside = TRY(processes(freezer->directory));
    pause = std::ranges::find_first_of(inside, few) == inside.end();
  }
  const DeferredSignals until_thawed;
  const bool frozen = pause && freeze_briefly(tree, uptime() + kLongestFreeze).value_or(false);
  auto list = list_members(tree, frozen && !freezer->v2(), few);
  if (pause) TRY(unless_vanished(thaw(tree)));
  return list;
}

Status signal_all(const Tree& job, int signal, const std::vector<pid_t>& spared) {
  if (!job.exists()) return {};
  const bool pause = freezer_of(job) != nullptr && !is_frozen(job);
  const DeferredSignals until_thawed;
  if (pause) TRY(freeze_briefly(job, uptime() + kLongestFreeze));
  Status signalled = signal_members(job.tracker(), signal, spared);
  if (pause) TRY(thaw(job));
  return signalled;
}

}  // namespace pinfold::cgroup
