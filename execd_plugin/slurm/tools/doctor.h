// The check of `pinfold doctor` that compares Slurm's settings with what Pinfold needs.
#pragma once

#include "doctor/checks.h"

namespace pinfold::slurm {

Status check_setup(const Config& config, doctor::Findings& findings);

}  // namespace pinfold::slurm
