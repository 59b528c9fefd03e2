// The commands of pinfold-tools behind the questions of consumables.h.
#pragma once

#include "options/parser.h"

namespace pinfold::gridengine {

// BIN_DIR JOB NAME[,NAME]... [VARIABLE=VALUE]...
Result<int> requests_command(cli::Arguments arguments);
// BIN_DIR JOB.TASK@HOST NAME[,NAME]... [VARIABLE=VALUE]...
Result<int> grants_command(cli::Arguments arguments);
// BIN_DIR PE master|slave [VARIABLE=VALUE]...
Result<int> sums_command(cli::Arguments arguments);
// BIN_DIR PE FLAG [VARIABLE=VALUE]...
Result<int> pe_flag_command(cli::Arguments arguments);
// BIN_DIR JOB.TASK HOST [VARIABLE=VALUE]...
Result<int> slots_command(cli::Arguments arguments);

}  // namespace pinfold::gridengine
