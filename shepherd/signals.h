// Standing between a task and whoever signals its supervisor, a terminal included.
//
// A task that runs as the caller on the caller's terminal stays in our process group, so the
// terminal reaches it directly. Any other leads its own session: it cannot then signal its
// launcher's group, nor type into another user's terminal, and we pass the terminal's signals on.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "base/units.h"
#include "resource/exit.h"
#include "shepherd/hooks.h"

namespace pinfold::shepherd {

class Signals {
 public:
  // Blocks every signal for the rest of the process's life, so that none can cut a start or a
  // teardown short, and makes this process the reaper of the task's orphans.
  Signals();

  // The mask from before, for the task.
  [[nodiscard]] const sigset_t& original_mask() const { return original_; }

  // Passes on a ^C, ^\ or hang-up that came before the task, which shares our terminal, was born.
  static void catch_up(pid_t task);

  // Passes signals on and reaps children. Returns the task's end, or nothing at `deadline`, or
  // sooner after a signal that `hooks` has seen.
  [[nodiscard]] std::optional<Exit> wait(pid_t task, bool shares_terminal, Duration deadline,
                                         Hooks* hooks = nullptr) const;

 private:
  sigset_t all_{};
  sigset_t original_{};
};

[[nodiscard]] bool has_terminal();

// Reaps the children that have ended.
void reap_orphans();

}  // namespace pinfold::shepherd
