// A line for the user of a job that is still running. Nothing here waits for her files.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

#include "helper/process.h"
#include "job/job.h"

namespace pinfold::job {

// The numbers in /dev/pts of the terminals that these processes have as their error output.
[[nodiscard]] std::set<unsigned> terminals_of(const std::vector<pid_t>& pids);
// Passes over a terminal that is not the user's, or is in raw mode.
void write_to_terminals(const std::set<unsigned>& terminals, uid_t user, const std::string& line);

// The oldest of its user's processes. That is the job's script or command, while it lives.
Result<pid_t> first_process_of_user(const Job& job);

// Writes to the job's terminals, and starts `pinfold tell-user` for its error output. That needs a
// moment, so the caller keeps it. After an error, nothing has been written.
Result<helper::Process> tell_user_now(const Job& job, const std::string& line);

}  // namespace pinfold::job
