// pinfold-tools: the commands that need heavy libraries. Users reach them through pinfold.
#include <algorithm>

#include "cli/commands.h"
#include "cli/tools/adapters.h"
#include "log/syslog.h"

namespace pinfold::cli {
namespace {

constexpr Command kCommands[] = {
    {"discover-topology", discover_topology_command},
    {"metrics", metrics_command},
    {"doctor", doctor_command},
    {"plan", plan_command},
    {"ps", ps_command},
    {"report", report_command},
    {"top", top_command},
    {"zones", zones_command},
    {"deliver", deliver_command},
    {"deliverer", vital<deliverer_command>},
    {"advise", advise_command},
    {"delegate-scope", delegate_scope_command},
    {"exempt-from-rules", exempt_from_rules_command},
};

}  // namespace
}  // namespace pinfold::cli

int main(int argc, char** argv) {
  using namespace pinfold::cli;
  pinfold::log::to_syslog_as_command();
  std::vector<Command> commands(std::begin(kCommands), std::end(kCommands));
  std::ranges::copy(adapter_commands(), std::back_inserter(commands));
  return dispatch(commands, argc, argv);
}
