// The check of `pinfold doctor` that compares Grid Engine's settings with what Pinfold needs.
#pragma once

#include "doctor/checks.h"

namespace pinfold::gridengine {

Status check_setup(const Config& config, doctor::Findings& findings);

}  // namespace pinfold::gridengine
