// Running one of Pinfold's own helper programs. "helper/caller.h" is the helper's side.
//
// A helper has a session of its own, default signals, and a bare environment that no job can have
// shaped. It has none of our descriptors but a socket, on which it sends its reply. In a `command`,
// the first word is the name of the program. A helper that is stopped while we wait is continued.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "base/units.h"
#include "helper/reply.h"

namespace pinfold::helper {

using Command = std::vector<std::string>;

// The descriptor that the socket has in the helper.
inline constexpr int kSocketFd = 3;

// Runs a helper, and returns its whole reply or its error. After `timeout` it is killed
// (ETIMEDOUT). It finds `input` on its standard input.
Result<Reply> call(const Command& command, Duration timeout, std::string_view input = {});

// Starts a helper whose reply nobody reads. The caller is about to exit, so init reaps it.
Status start_and_forget(const Command& command);

// A helper that sends its fields over time, or that may hang in a driver.
class Process {
 public:
  static Result<Process> start(const Command& command);

  Process(Process&&) noexcept = default;
  Process& operator=(Process&&) = delete;
  // Kills it. One that is stuck in the kernel is left to die when it can.
  ~Process();

  // The next field, or the helper's error. ETIMEDOUT once the uptime reaches `deadline`, and EPIPE
  // if the helper has ended without a word.
  Result<Field> read(Duration deadline);

 private:
  friend Result<Reply> call(const Command& command, Duration timeout, std::string_view input);

  Process(std::string name, pid_t pid, Fd socket)
      : name_(std::move(name)), pid_(pid), socket_(std::move(socket)) {}

  static Result<Process> start(const Command& command, const Fd& input, const Fd& errors);
  void stop(Duration time_to_die);
  // Returns the wait status, unless a daemon that we are a part of has reaped the helper first.
  std::optional<int> reap();

  std::string name_;
  pid_t pid_;
  Fd socket_;  // closed once the helper is reaped
  std::string unread_;
  bool has_failed_ = false;  // it has sent an error
};

}  // namespace pinfold::helper
