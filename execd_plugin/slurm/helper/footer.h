// The footer of a batch job. It must be written at the script's end, before the epilog has made the
// job's report, since only the script's slurmstepd has the job's output open.
#pragma once

#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/note.h"

namespace pinfold::slurm {

// Call it after the job's summary has gone to slurmctld, whose answer then serves again.
void add_footer(const Directory& notes, const Note& note, const Event& event, const job::Run& run,
                Reply& reply);

}  // namespace pinfold::slurm
