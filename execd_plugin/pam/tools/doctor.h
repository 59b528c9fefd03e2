// Checks pam_pinfold.so's place in sshd's PAM stack.
#pragma once

#include <string>

#include "doctor/checks.h"

namespace pinfold::pam {

Status check_setup(const Config& config, doctor::Findings& findings);
// The same for the PAM files in `directory`.
Status check_stack(const std::string& directory, doctor::Findings& findings);

}  // namespace pinfold::pam
