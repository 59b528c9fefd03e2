#include "cli/commands.h"
#include "helper/caller.h"
#include "systemd/scope.h"

namespace pinfold::cli {

// Its caller's configuration is none of its business, so it takes no options.
Result<int> delegate_scope_command(Arguments arguments) {
  const helper::Caller caller;
  if (arguments.size() != 3) return Error{"usage: delegate-scope PID CGROUP"};
  const auto pid = static_cast<pid_t>(TRY(parse_count(arguments[1])));
  const Status made = systemd::delegate_scope(pid, arguments[2]);
  TRY(caller.answer(made ? Result<helper::Reply>(helper::Reply{}) : made.error()));
  return 0;
}

}  // namespace pinfold::cli
