#pragma once

#include <sys/wait.h>
#include <optional>

namespace pinfold {

// How a task's process ended: by one of these, or by neither where nobody saw it.
struct Exit {
  std::optional<int> code;
  std::optional<int> signal;

  [[nodiscard]] bool succeeded() const { return code == 0; }
  // As a shell reports it.
  [[nodiscard]] int shell_status() const { return signal ? 128 + *signal : code.value_or(0); }
  friend bool operator==(const Exit&, const Exit&) = default;
};

// Unset for the status of a process that has only stopped or continued.
[[nodiscard]] inline std::optional<Exit> exit_of(int wait_status) {
  if (WIFEXITED(wait_status)) return Exit{.code = WEXITSTATUS(wait_status)};
  if (WIFSIGNALED(wait_status)) return Exit{.signal = WTERMSIG(wait_status)};
  return std::nullopt;
}

}  // namespace pinfold
