// What a report cannot vouch for, once processes were moved out of the job's cgroups.
#pragma once

#include "report/report.h"

namespace pinfold::job {

// Adds to the report's unenforced limits, and drops the figures, that its `moved_out` has spoilt.
void allow_for_moves(report::Report& report);

}  // namespace pinfold::job
