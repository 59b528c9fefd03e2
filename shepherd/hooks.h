// What an adapter does beside the supervisor, where the task is a scheduler's own shepherd.
#pragma once

#include <sys/types.h>

#include "base/units.h"
#include "resource/exit.h"

namespace pinfold::shepherd {

class Hooks {
 public:
  virtual ~Hooks() = default;

  // Called whenever the supervisor is about to wait. Returns the uptime of its next work.
  virtual Duration poll(pid_t task) = 0;
  // Called before `signal` is passed on.
  virtual void on_signal(int signal) = 0;
  // Whether the real task has ended, so that only the site's own scripts may still run.
  [[nodiscard]] virtual bool is_winding_down() const = 0;
  // Given how the scheduler's shepherd ended, returns how the real task did.
  virtual Exit conclude(const Exit& own) = 0;
};

}  // namespace pinfold::shepherd
