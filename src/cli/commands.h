// Every command.
#pragma once

#include "options/dispatch.h"
#include "proc/oom_score.h"

namespace pinfold::cli {

// For the commands that a job depends on.
template <Result<int> (*kCommand)(Arguments)>
Result<int> vital(Arguments arguments) {
  proc::become_last_oom_victim();
  return kCommand(arguments);
}

// In the lean program, pinfold.
Result<int> adopt_command(Arguments arguments);
Result<int> config_command(Arguments arguments);
Result<int> finish_command(Arguments arguments);
Result<int> gc_command(Arguments arguments);
Result<int> join_command(Arguments arguments);
Result<int> kill_command(Arguments arguments);
Result<int> monitor_command(Arguments arguments);
Result<int> pids_command(Arguments arguments);
Result<int> release_gpus_command(Arguments arguments);
Result<int> remove_private_command(Arguments arguments);
Result<int> resume_command(Arguments arguments);
Result<int> run_command(Arguments arguments);
Result<int> start_command(Arguments arguments);
Result<int> suspend_command(Arguments arguments);
Result<int> tell_user_command(Arguments arguments);

// In pinfold-tools, which may load any library.
Result<int> advise_command(Arguments arguments);
Result<int> delegate_scope_command(Arguments arguments);
Result<int> deliver_command(Arguments arguments);
Result<int> deliverer_command(Arguments arguments);
Result<int> discover_topology_command(Arguments arguments);
Result<int> exempt_from_rules_command(Arguments arguments);
Result<int> metrics_command(Arguments arguments);
Result<int> doctor_command(Arguments arguments);
Result<int> plan_command(Arguments arguments);
Result<int> ps_command(Arguments arguments);
Result<int> report_command(Arguments arguments);
Result<int> top_command(Arguments arguments);
Result<int> zones_command(Arguments arguments);

}  // namespace pinfold::cli
