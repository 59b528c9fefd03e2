#include "cgroup/rules_daemon.h"
#include "cli/commands.h"
#include "helper/caller.h"

namespace pinfold::cli {

// exempt-from-rules PID...
Result<int> exempt_from_rules_command(Arguments arguments) {
  const helper::Caller caller;
  std::vector<pid_t> pids;
  for (size_t i = 1; i < arguments.size(); ++i) {
    pids.push_back(static_cast<pid_t>(TRY(parse_count(arguments[i]))));
  }
  const Status asked = cgroup::ask_rules_daemon(pids);
  TRY(caller.answer(asked ? Result<helper::Reply>(helper::Reply{}) : asked.error()));
  return 0;
}

}  // namespace pinfold::cli
