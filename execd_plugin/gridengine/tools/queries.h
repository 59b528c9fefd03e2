// The commands of pinfold-tools behind ask_qmaster() and ask_slots().
#pragma once

#include "options/parser.h"

namespace pinfold::gridengine {

// BIN_DIR JOB NAME[,NAME]... [VARIABLE=VALUE]...
Result<int> requests_command(cli::Arguments arguments);
// BIN_DIR JOB.TASK HOST [VARIABLE=VALUE]...
Result<int> slots_command(cli::Arguments arguments);

}  // namespace pinfold::gridengine
