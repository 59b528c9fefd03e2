// The optional footer: a few lines at the end of a job's own output.
#pragma once

#include <string>
#include <vector>

#include "report/report.h"

namespace pinfold::report {

// How the job ended, and what it used on this host.
[[nodiscard]] std::vector<std::string> footer_use(const Report& report);

// The advice, and last the command that tells more. One host's report gives no advice for a job on
// several. Nor is there any if pinfold-tools fails, which has ten seconds, or without `may_advise`.
[[nodiscard]] std::vector<std::string> footer_advice(const Report& report, bool may_advise = true);

// Both.
[[nodiscard]] std::vector<std::string> footer(const Report& report, bool may_advise = true);

}  // namespace pinfold::report
