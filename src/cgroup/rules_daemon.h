// Living beside libcgroup's rules daemon, cgrulesengd. It moves a process to the cgroup of a rule
// whenever the process changes its user or runs a program, unless it was asked to leave that one
// alone. It forgets such requests when it restarts.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/result.h"

namespace pinfold::cgroup {

inline constexpr const char* kRulesDaemon = "cgrulesengd";
inline constexpr const char* kRulesDaemonSocket = "/var/run/cgred.socket";

// Asks the daemon to leave these processes and their future children alone, as `cgexec --sticky`
// does. Without its socket, that is one system call. With it a helper asks, since libcgroup waits
// for the answer without a limit.
Status exempt_from_rules(const std::vector<pid_t>& pids);

// The helper's side, which loads libcgroup.
Status ask_rules_daemon(const std::vector<pid_t>& pids);

}  // namespace pinfold::cgroup
