// Work that waits for the master, in a process that no job waits for. Each kind of work has at most
// one process that is at work, and one that waits for its turn.
#pragma once

#include <optional>
#include <string>

#include "base/fd.h"
#include "execd_plugin/slurm/helper/events.h"
#include "proc/process.h"

namespace pinfold::slurm {

// Starts the event `name`, unless a process for it is waiting: that one will see all that is new.
Status start_in_background(const std::string& name, const job::Host& host, const Event& event);

// For that process. It waits for `pause`, and then has its turn while the descriptor is open. Unset
// if another is waiting already, or if the process `while_alive` ends during the pause.
Result<std::optional<Fd>> await_turn(const std::string& name, const Directory& notes,
                                     Duration pause,
                                     const std::optional<proc::Identity>& while_alive = {});
// For a process that cannot leave its work to one that is waiting.
Result<Fd> take_turn(const std::string& name, const Directory& notes);

// From half of `longest` to all of it, so that the nodes of a job do not all call at once.
[[nodiscard]] Duration random_pause(Duration longest);

}  // namespace pinfold::slurm
