// What /proc says of one process. A process that is gone gives ESRCH.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::proc {

// The part of /proc/PID/status that we use.
struct ProcessStatus {
  std::string name;
  char state = '?';
  pid_t process = 0;  // the thread group
  uid_t uid = 0;
  std::vector<pid_t> ns_pids;  // from our PID namespace inward; just the pid before Linux 4.1
  pid_t parent = 0;
  unsigned threads = 0;
  // These are 0 for a process that is exiting.
  Bytes address_space;
  Bytes anonymous;
  Bytes shared;
  Bytes mapped;  // of files
};
Result<ProcessStatus> parse_status(std::string_view text);
// Unlike "stat", that file takes no lock that the process could hold.
Result<ProcessStatus> status(pid_t pid);
// Of all its threads, without its children. It takes no such lock either.
[[nodiscard]] std::optional<Duration> cpu_time(pid_t pid);

struct Process {
  pid_t pid = 0;
  std::vector<pid_t> ns_pids;
  std::string command;  // printable and bounded; "[name]" where there is no command line
  char state = '?';
  std::optional<std::string> wchan;  // where it waits in the kernel, if it cannot be woken

  friend bool operator==(const Process&, const Process&) = default;
};

// Reading a command line takes the process's memory lock, which one in state D may hold for good,
// so such a process is only named. `frozen` says that its D is the v1 freezer's, which is safe.
Result<Process> describe(pid_t pid, bool frozen = false);

// Clock ticks from boot to the process's birth. With the pid, it tells a process from any later
// one. A process that has exited counts as gone even before it is reaped.
Result<uint64_t> start_time(pid_t pid);
Result<uint64_t> parse_start_time(std::string_view stat);

// One process of one boot.
struct Identity {
  pid_t pid = 0;
  uint64_t start_time = 0;

  friend bool operator==(const Identity&, const Identity&) = default;
};
Result<Identity> identify(pid_t pid);

// One line of /proc/PID/cgroup.
struct Membership {
  std::string controllers;  // "cpu,cpuacct", "name=systemd", or empty for cgroup v2
  std::string path;
};
[[nodiscard]] std::vector<Membership> parse_memberships(std::string_view text);
Result<std::vector<Membership>> memberships(pid_t pid);

}  // namespace pinfold::proc
