// The adapters' checks for `pinfold doctor`, their commands in pinfold-tools, and their answers for
// ssh sessions.
#include "cli/tools/adapters.h"
#include "execd_plugin/gridengine/consumables.h"
#include "execd_plugin/gridengine/request.h"
#include "execd_plugin/gridengine/tools/doctor.h"
#include "execd_plugin/gridengine/tools/queries.h"
#include "execd_plugin/gridengine/tools/sessions.h"
#include "execd_plugin/pam/options.h"
#include "execd_plugin/pam/tools/doctor.h"
#include "execd_plugin/pam/tools/enter_command.h"
#include "execd_plugin/slurm/note.h"
#include "execd_plugin/slurm/publish/command.h"
#include "execd_plugin/slurm/tools/doctor.h"
#include "execd_plugin/slurm/tools/sessions.h"

std::span<const pinfold::SessionScheduler> pinfold::session_schedulers() {
  static constexpr SessionScheduler kSchedulers[] = {
      {gridengine::kScheduler, gridengine::allocations_of, gridengine::session_variables},
      {slurm::kScheduler, slurm::allocations_of, slurm::session_variables}};
  return kSchedulers;
}

namespace pinfold::cli {

std::span<const doctor::Check> adapter_checks() {
  static constexpr doctor::Check kChecks[] = {{"gridengine", gridengine::check_setup, "sge_execd"},
                                              {"slurm", slurm::check_setup, "slurmd"},
                                              {"ssh", pam::check_setup, "sshd"}};
  return kChecks;
}

std::span<const Command> adapter_commands() {
  static constexpr Command kCommands[] = {
      {gridengine::kRequestsCommand, gridengine::requests_command},
      {gridengine::kGrantsCommand, gridengine::grants_command},
      {gridengine::kSumsCommand, gridengine::sums_command},
      {gridengine::kPeFlagCommand, gridengine::pe_flag_command},
      {gridengine::kSlotsCommand, gridengine::slots_command},
      {pam::kEnterCommand, pam::enter_command},
      {"publish", slurm::publish_command}};
  return kCommands;
}

}  // namespace pinfold::cli
