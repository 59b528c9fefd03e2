#include "cli/commands.h"
#include "systemd/scope.h"

namespace pinfold::cli {

// Its caller's configuration is none of its business, so it takes no options.
Result<int> delegate_scope_command(Arguments arguments) {
  if (arguments.size() != 3) return Error{"usage: delegate-scope PID CGROUP"};
  TRY(systemd::delegate_scope(static_cast<pid_t>(TRY(parse_count(arguments[1]))), arguments[2]));
  return 0;
}

}  // namespace pinfold::cli
