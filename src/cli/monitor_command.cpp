#include "cli/commands.h"
#include "cli/job_options.h"
#include "helper/caller.h"
#include "job/monitor_process.h"

namespace pinfold::cli {
namespace {

// Unset if the job has another monitor.
Result<std::optional<OpenJob>> become_monitor(Arguments arguments) {
  Parser parser(
      {"monitor --job J.T", "Stays with a job that has no supervisor. Pinfold runs this itself."});
  JobChoice choice(parser);
  Config config = TRY(parse_as_helper(parser, arguments));

  TRY(helper::Caller::fork_away());
  OpenJob opened = TRY(choice.open(std::move(config)));
  if (!TRY(job::register_monitor(opened.run.internals()))) return std::nullopt;
  return opened;
}

}  // namespace

// The process behind job::spawn_monitor(). It answers once it is at work.
Result<int> monitor_command(Arguments arguments) {
  const helper::Caller caller;
  auto opened = become_monitor(arguments);
  if (!opened) return caller.answer(opened.error()).error();
  caller.hang_up({{helper::kValue, "ready"}});
  if (*opened) job::serve_as_monitor((*opened)->run.internals());
  return 0;
}

}  // namespace pinfold::cli
