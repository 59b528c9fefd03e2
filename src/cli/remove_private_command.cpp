#include <sys/resource.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/job_options.h"
#include "helper/caller.h"
#include "job/host.h"
#include "scratch/backlog.h"

namespace pinfold::cli {
namespace {

Result<std::unique_ptr<const job::Host>> become_remover(Arguments arguments) {
  Parser parser({"remove-private --state-dir DIR",
                 "Removes the private files of ended jobs. Pinfold runs this itself."});
  Config config = TRY(parse_as_helper(parser, arguments));
  TRY(helper::Caller::fork_away());
  auto host = TRY(job::Host::open(std::move(config)));
  log::if_failed(host->move_to_supervisors(), "this process stays in its caller's cgroup");
  return host;
}

}  // namespace

// The process behind scratch::start_remover(). It answers before it begins.
Result<int> remove_private_command(Arguments arguments) {
  constexpr int kNiceness = 10;
  const helper::Caller caller;
  const auto host = become_remover(arguments);
  if (!host) return caller.answer(host.error()).error();
  caller.hang_up();
  setpriority(PRIO_PROCESS, 0, kNiceness);
  scratch::remove_backlog((*host)->config());
  return 0;
}

}  // namespace pinfold::cli
