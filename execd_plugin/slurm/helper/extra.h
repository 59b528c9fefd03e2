// What slurmctld has on the node itself: its threads, and the zones in its Extra.
#pragma once

#include <string>

#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/master/master.h"

namespace pinfold::slurm {

// slurmd tells its plugins the node's name only in a prolog or an epilog.
[[nodiscard]] std::string node_name(const Event& event);

// slurm.conf's ThreadsPerCore. slurmctld is asked once for each start of slurmd.
Result<unsigned> threads_per_core(const Master& master, const Directory& notes, const Event& event);
// For a start of slurmd.
Status forget_node(const Directory& notes);

// Costs no request if the zones are as this node last gave them.
Status update_extra_now(const Master& master, const job::Host& host, const Event& event);

}  // namespace pinfold::slurm
