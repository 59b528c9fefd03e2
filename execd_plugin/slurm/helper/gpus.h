// Which of the host's devices Slurm means by its numbers for a job's GPUs.
#pragma once

#include <string_view>

#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/note.h"

namespace pinfold::slurm {

// `numbers` is a list such as "0,2". Notes those that it can identify, and fails if that is not
// all.
Status note_gpus(const job::Host& host, const Event& event, std::string_view numbers, Note& note);

}  // namespace pinfold::slurm
