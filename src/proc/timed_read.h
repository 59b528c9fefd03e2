// Reading about processes whose user is not trusted. With a file system that never answers, a
// process can make the reader of its command line or its start time wait for ever.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <vector>

#include "proc/process.h"

namespace pinfold::proc {

// Does `work` in a thread that is left behind after `timeout`, so it must own all that it uses.
// Where no thread can be had, it is not done.
void try_for(std::chrono::seconds timeout, std::function<void()> work);

// describe() for each of `pids`, in their order and within a few seconds. Those whose command line
// has not come by then are only named, and those that have exited are "[exited]".
[[nodiscard]] std::vector<Process> describe_all(const std::vector<pid_t>& pids,
                                                bool frozen = false);

// identify() for a pid that anyone may hold by now. ETIMEDOUT if no answer has come in time.
Result<Identity> identify_holder(pid_t pid);
// False only where that is certain.
[[nodiscard]] bool may_be_alive(const Identity& process);
// Never hits a later process that has the same pid.
void signal_process(const Identity& process, int signal);

}  // namespace pinfold::proc
