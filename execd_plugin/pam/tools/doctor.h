// Checks pam_pinfold.so's place in sshd's PAM stack.
#pragma once

#include "doctor/checks.h"

namespace pinfold::pam {

Status check_setup(const Config& config, doctor::Findings& findings);

}  // namespace pinfold::pam
