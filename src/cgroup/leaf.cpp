#include "cgroup/leaf.h"

#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/deferred_signals.h"
#include "base/system_calls.h"
#include "base/text.h"
#include "cgroup/cpuset.h"
#include "cgroup/freezer.h"
#include "cgroup/kill.h"
#include "cgroup/members.h"
#include "cgroup/walk.h"
#include "proc/affinity.h"

namespace pinfold::cgroup {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestDrain = 3s;
constexpr size_t kMostKernelNodes = 1024;

// Where a member of `leaf` belongs in each hierarchy: the job's own cgroup, in one without leaves.
std::vector<const Group*> homes(const Tree& job, const Tree& leaf) {
  std::vector<const Group*> found;
  for (const Group& group : job.groups()) {
    const auto below = std::ranges::find(leaf.groups(), group.hierarchy, &Group::hierarchy);
    found.push_back(below == leaf.groups().end() ? &group : &*below);
  }
  return found;
}

// Before Linux 6.3, unless the fix was ported back, a process that is born in a cpuset keeps its
// parent's memory nodes.
bool has_other_nodes(const std::vector<uint64_t>& wanted) {
  std::array<uint64_t, kMostKernelNodes / 64> allowed{};
  if (syscall(SYS_get_mempolicy, nullptr, allowed.data(), kMostKernelNodes, nullptr,
              MPOL_F_MEMS_ALLOWED) != 0) {
    return false;  // a kernel without NUMA
  }
  for (size_t word = 0; word < allowed.size(); ++word) {
    if (allowed[word] != (word < wanted.size() ? wanted[word] : 0)) return true;
  }
  return false;
}

// Returns once `from` is empty, or at `deadline`.
Status move_all(const Group& from, const Tree& quarantine, Duration deadline) {
  const auto to = std::ranges::find(quarantine.groups(), from.hierarchy, &Group::hierarchy);
  if (to == quarantine.groups().end()) return {};
  while (true) {
    // Any thread's id moves its whole process, also one whose first thread has left.
    std::vector<pid_t> pids = TRY(processes(from.directory));
    if (pids.empty()) pids = TRY(threads(from));
    if (pids.empty()) return {};
    for (const pid_t pid : pids) {
      if (uptime() >= deadline) return {};
      TRY(unless_vanished(to->directory.set("cgroup.procs", std::to_string(pid))));
    }
  }
}

Status move_leaf(const Tree& leaf, const Tree& quarantine) {
  const Duration deadline = uptime() + kLongestDrain;
  // A process thaws as it leaves the frozen cgroup, so it leaves that one last.
  const Group* freezer = freezer_of(leaf);
  for (const Group& group : leaf.groups()) {
    if (&group != freezer) TRY(move_all(group, quarantine, deadline));
  }
  return freezer == nullptr ? Status() : move_all(*freezer, quarantine, deadline);
}

}  // namespace

Result<Entrance> Entrance::open(const Tree& job, const Tree& leaf) {
  Entrance entrance;
  for (const Group* home : homes(job, leaf)) {
    if (home->v2()) {
      entrance.unified_ = home->directory.fd();
    } else {
      // A lone thread that writes 0 to "tasks" takes no global lock on recent kernels.
      entrance.task_lists_.push_back(TRY(home->directory.open_file("tasks", O_WRONLY)));
    }
  }
  if (const Group* cpuset = job.with("cpuset"); cpuset != nullptr && cpuset->v2()) {
    const std::string mems = TRY(cpuset->directory.read(file_in_force(cpuset->hierarchy, "mems")));
    entrance.nodes_ = TRY(NodeSet::parse(mems)).mask();
  }
  return entrance;
}

pid_t Entrance::fork_inside() {
  return last_child_ = fork_once();
}

pid_t Entrance::fork_once() {
  if (unified_ >= 0 && !must_move_) {
    born_inside_ = true;
    const pid_t pid = fork_into_cgroup(unified_);
    // Older kernels lack the call or the flag, and seccomp filters often answer EPERM.
    const bool unavailable = errno == ENOSYS || errno == E2BIG || errno == EINVAL || errno == EPERM;
    if (pid >= 0 || !unavailable) return pid;
    born_inside_ = false;
  }
  return fork();
}

bool Entrance::try_moving_instead(int code) {
  if (code != EXDEV || !born_inside_) return false;
  born_inside_ = false;
  return must_move_ = true;
}

bool Entrance::finish_entering() const {
  if (born_inside_ && !nodes_.empty() && has_other_nodes(nodes_)) {
    errno = EXDEV;
    return false;
  }
  if (unified_ >= 0 && !born_inside_) {
    const Fd list(openat(unified_, "cgroup.procs", O_WRONLY | O_CLOEXEC));
    if (!list || write(list.get(), "0", 1) != 1) return false;
  }
  return std::ranges::all_of(task_lists_,
                             [](const Fd& list) { return write(list.get(), "0", 1) == 1; });
}

Status attach(const Tree& job, const Tree& leaf, pid_t pid) {
  for (const Group* home : homes(job, leaf)) {
    TRY(home->directory.set("cgroup.procs", std::to_string(pid)));
  }
  const auto tasks = Directory::open(concat("/proc/", pid, "/task"));
  if (!tasks || job.with("cpuset") == nullptr) return {};
  const proc::AffinityMask any;
  for (const std::string& thread : tasks->list().value_or({})) {
    if (const auto id = parse_integer<pid_t>(thread)) static_cast<void>(any.apply(*id));
  }
  return {};
}

std::vector<std::string> procs_files(const Tree& job, const Tree& leaf) {
  std::vector<std::string> paths;
  for (const Group* home : homes(job, leaf)) {
    paths.push_back(home->directory.path_of("cgroup.procs"));
  }
  return paths;
}

Result<bool> drain(const Tree& job, const Tree& leaf, Quarantine quarantine) {
  const auto cpuset = leaf.with("cpuset") == nullptr ? Tree::Cpuset::parents : Tree::Cpuset::own;
  const Tree target = TRY(job.ensure_child(kQuarantine, cpuset));
  const bool can_freeze = freezer_of(leaf) != nullptr;
  const bool stay_frozen = can_freeze && quarantine == Quarantine::frozen;
  if (stay_frozen) TRY(freeze(target, {}));
  const DeferredSignals until_thawed;
  // Frozen, they can neither fork ahead of the move nor exit and leave their pid to a stranger.
  if (can_freeze) TRY((stay_frozen ? freeze : freeze_briefly)(leaf, uptime() + kLongestFreeze));
  const Status moved = move_leaf(leaf, target);
  if (can_freeze && !stay_frozen) TRY(thaw(leaf));
  TRY(moved);
  return await_empty(leaf, {});
}

Result<bool> release_processes(const Tree& tree, const Root& root) {
  if (await_empty(tree, {})) return true;
  const Tree top = TRY(Tree::open(root, "."));
  const Tree target = TRY(top.ensure_child(kReleased));
  const bool can_freeze = freezer_of(tree) != nullptr;
  const DeferredSignals until_thawed;
  if (can_freeze) TRY(freeze_briefly(tree, uptime() + kLongestFreeze));
  const Status moved = [&]() -> Status {
    for (const Duration deadline = uptime() + kLongestDrain; uptime() < deadline;) {
      std::vector<pid_t> pids = TRY(processes(tree));
      if (pids.empty()) pids = TRY(threads(tree.tracker()));
      if (pids.empty()) break;
      for (const pid_t pid : pids) TRY(unless_vanished(attach(top, target, pid)));
    }
    return {};
  }();
  if (can_freeze) TRY(thaw_every_level(tree));
  TRY(moved);
  return await_empty(tree, {});
}

}  // namespace pinfold::cgroup
