// The adapters' checks for `pinfold doctor`, and their commands in pinfold-tools.
#include "cli/tools/adapters.h"
#include "execd_plugin/gridengine/consumables.h"
#include "execd_plugin/gridengine/tools/doctor.h"
#include "execd_plugin/gridengine/tools/queries.h"
#include "execd_plugin/slurm/publish/command.h"
#include "execd_plugin/slurm/tools/doctor.h"

namespace pinfold::cli {

std::span<const doctor::Check> adapter_checks() {
  static constexpr doctor::Check kChecks[] = {{"gridengine", gridengine::check_setup, "sge_execd"},
                                              {"slurm", slurm::check_setup, "slurmd"}};
  return kChecks;
}

std::span<const Command> adapter_commands() {
  static constexpr Command kCommands[] = {
      {gridengine::kRequestsCommand, gridengine::requests_command},
      {gridengine::kGrantsCommand, gridengine::grants_command},
      {gridengine::kSumsCommand, gridengine::sums_command},
      {gridengine::kPeFlagCommand, gridengine::pe_flag_command},
      {gridengine::kSlotsCommand, gridengine::slots_command},
      {"publish", slurm::publish_command}};
  return kCommands;
}

}  // namespace pinfold::cli
