// What tells one run of a job from another with the same number.
#pragma once

#include <string>

namespace pinfold::ledger {

// Twelve random hexadecimal digits.
[[nodiscard]] std::string new_run_id();

}  // namespace pinfold::ledger
