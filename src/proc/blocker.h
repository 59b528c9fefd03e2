// The process that somebody is waiting for: who it is, and why it may not be getting on. Nothing
// here reads a file that a hung process could block.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::proc {

struct Blocker {
  pid_t pid = 0;
  std::string name;
  char state = '?';   // of the thread that is worst off
  std::string wchan;  // where that thread waits in the kernel, if that is known

  [[nodiscard]] bool is_stopped() const { return state == 'T'; }
  [[nodiscard]] bool is_in_disk_wait() const { return state == 'D'; }
};

// "process 812 (pinfold-agent), which is stopped".
[[nodiscard]] std::string to_string(const Blocker& blocker);
// What an admin can do about it.
[[nodiscard]] std::string remedy_for(const Blocker& blocker);

// await() for something that our `child` is to do. Each second the child is continued, in case it
// has been stopped, and so is the process group that it leads.
[[nodiscard]] bool await_child(pid_t child, int fd, short events, Duration deadline);
// ETIMEDOUT, for when that has failed. `name` says what the child is.
[[nodiscard]] Error no_answer_from_child(pid_t child, std::string_view name);

// Who has the flock() of the file that is open as `fd`. Unknown for a holder on another host or in
// a PID namespace that we cannot see.
[[nodiscard]] std::optional<Blocker> lock_holder(int fd);
// Signals `holder` only if it has that lock now, and no other user could have arranged that.
bool signal_lock_holder(int fd, const Blocker& holder, int signal);

}  // namespace pinfold::proc
