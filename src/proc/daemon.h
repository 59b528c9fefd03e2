// Finding a daemon that root runs, and how it was started.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proc/process.h"

namespace pinfold::proc {

// A user can give a setuid program any name, but cannot change which file it is. Only root can see
// that file, and a caller that goes on to trust the daemon must ask for it.
enum class Proof : bool { name, program };

// The oldest process of this name whose real user is root.
[[nodiscard]] std::optional<Identity> find_daemon(std::string_view name, Proof proof);

// These are empty unless the caller is root.
[[nodiscard]] std::string program_of(pid_t pid);
// "NAME=value", for the variables that it was started with whose names begin with `prefix`.
[[nodiscard]] std::vector<std::string> variables_of(pid_t pid, std::string_view prefix);

// Of all the processes that this one can see.
[[nodiscard]] std::vector<pid_t> all_pids();

}  // namespace pinfold::proc
