// Ending every process of a job: stop them, name them, kill them, and wait until they are gone.
#pragma once

#include <functional>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "cgroup/tree.h"
#include "proc/process.h"

namespace pinfold::cgroup {

// The lists in a ProcessList stop here. Its count does not.
inline constexpr size_t kMostNamed = 32;

struct ProcessList {
  uint64_t count = 0;
  std::vector<proc::Process> processes;

  // A process that both name counts once.
  void add(const ProcessList& later);
};

struct KillResult {
  ProcessList found;  // when the killing began
  ProcessList stuck;  // still there when it ended
};

// Is shown the processes that were found, before any of them is killed.
using OnFound = std::function<void(const ProcessList& found)>;

// Gives the processes `timeout` to die. Leaves the job thawed.
Result<KillResult> kill_all(const Tree& job, Duration timeout, const OnFound& on_found = {});

// A process that was forked as its job ended may not have reached its own program yet, and would be
// named after its parent. This waits a moment for the few such there are to come to rest.
void wait_for_new_processes(const Tree& job);

// Names the processes, all but the caller and the `spared`, and lets them run on. They are stopped
// meanwhile, unless one of those few is among them.
Result<ProcessList> list_processes(const Tree& tree, const std::vector<pid_t>& spared);

// One signal to each process. A suspended job stays suspended, and gets it on resuming.
Status signal_all(const Tree& job, int signal, const std::vector<pid_t>& spared = {});

// Whether the job holds no process by the time the uptime reaches `deadline`.
[[nodiscard]] bool await_empty(const Tree& job, Duration deadline);

}  // namespace pinfold::cgroup
