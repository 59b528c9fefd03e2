#include "cgroup/members.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <set>

#include "base/system_calls.h"
#include "base/text.h"
#include "cgroup/walk.h"
#include "proc/process.h"

namespace pinfold::cgroup {
namespace {

constexpr size_t kPidfdsAtOnce = 256;  // well under the usual limit of 1024 descriptors

Result<std::vector<pid_t>> collect(const Directory& top, const std::string& file) {
  std::vector<pid_t> pids;
  TRY(walk(top, Order::parents_first, [&](const Directory& cgroup) -> Status {
    const auto text = cgroup.read(file);
    // A threaded cgroup has no process list: an ancestor's includes it.
    if (!text) return text.error().code == EOPNOTSUPP ? Status() : text.error();
    for (const std::string_view word : words(*text)) {
      // 0 stands for a process outside our PID namespace.
      if (const auto pid = parse_integer<pid_t>(word); pid > 0) pids.push_back(*pid);
    }
    return {};
  }));
  std::ranges::sort(pids);
  pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
  return pids;
}

struct Target {
  pid_t thread;  // the one that was listed
  pid_t process;
  Fd pidfd;
};

Status signal_still_listed(const Group& group, std::vector<Target> targets, int signal) {
  if (targets.empty()) return {};
  auto second_look = threads(group);
  if (!second_look && (second_look.error().code == EMFILE || second_look.error().code == ENFILE)) {
    // The pidfds have taken the last descriptors. Do without, as on a kernel that has none.
    for (Target& target : targets) target.pidfd.close();
    second_look = threads(group);
  }
  const std::vector<pid_t> listed = TRY(std::move(second_look));
  for (const auto& [thread, process, pidfd] : targets) {
    if (!std::ranges::binary_search(listed, thread)) continue;
    if (thread != process && syscall(SYS_tgkill, process, thread, 0) != 0) continue;
    if (pidfd && (signal_pidfd(pidfd, signal) || errno == ESRCH)) {
      continue;
    }
    kill(process, signal);
  }
  return {};
}

}  // namespace

Result<std::vector<pid_t>> processes(const Directory& cgroup) {
  return collect(cgroup, "cgroup.procs");
}

Result<std::vector<pid_t>> processes(const Tree& tree) {
  if (!tree.exists()) return std::vector<pid_t>();
  return processes(tree.tracker().directory);
}

Result<std::vector<pid_t>> threads(const Group& group) {
  return collect(group.directory, group.v2() ? "cgroup.threads" : "tasks");
}

Status signal_members(const Group& group, int signal, const std::vector<pid_t>& spared) {
  // The thread list is the complete one: a process whose first thread has left may be in no other.
  const std::vector<pid_t> leaders = TRY(processes(group.directory));
  std::set<pid_t> seen{getpid()};
  seen.insert(spared.begin(), spared.end());
  std::vector<Target> targets;
  for (const pid_t thread : TRY(threads(group))) {
    pid_t process = thread;
    if (!std::ranges::binary_search(leaders, thread)) {
      const auto status = proc::status(thread);
      if (!status) continue;
      process = status->process;
    }
    if (!seen.insert(process).second) continue;
    Fd pidfd = open_pidfd(process);
    if (!pidfd && errno == ESRCH) continue;
    targets.push_back({thread, process, std::move(pidfd)});
    if (targets.size() == kPidfdsAtOnce) {
      TRY(signal_still_listed(group, std::exchange(targets, {}), signal));
    }
  }
  return signal_still_listed(group, std::move(targets), signal);
}

}  // namespace pinfold::cgroup
