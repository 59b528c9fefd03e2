#pragma once

#include "options/parser.h"

namespace pinfold::slurm {

Result<int> publish_command(cli::Arguments arguments);

}  // namespace pinfold::slurm
