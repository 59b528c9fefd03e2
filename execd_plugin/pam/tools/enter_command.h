// The helper of pam_pinfold.so, as a command of pinfold-tools.
#pragma once

#include "options/parser.h"

namespace pinfold::pam {

Result<int> enter_command(cli::Arguments arguments);

}  // namespace pinfold::pam
