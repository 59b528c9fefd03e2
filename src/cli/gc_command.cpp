#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/job_options.h"
#include "helper/caller.h"
#include "job/lifecycle.h"
#include "job/sweep.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

Result<Config> become_sweeper(Arguments arguments) {
  Parser parser({"gc --background", "Recovers this host after a start. Pinfold runs this itself."});
  Config config = TRY(parse_as_helper(parser, arguments));
  TRY(helper::Caller::fork_away());
  return config;
}

// The process behind job::start_background_sweep(). It answers before it begins.
Result<int> gc_in_background(Arguments arguments) {
  const helper::Caller caller;
  auto config = become_sweeper(arguments);
  if (!config) return caller.answer(config.error()).error();
  caller.hang_up();
  const auto host = job::Host::open(std::move(*config));
  log::if_failed(host, "cannot look for dead jobs");
  if (host) job::sweep_in_background(**host);
  return 0;
}

}  // namespace

Result<int> gc_command(Arguments arguments) {
  if (arguments.size() > 1 && std::string_view(arguments[1]) == "--background") {
    return gc_in_background(arguments.subspan(1));
  }
  Parser parser(
      {"gc",
       "Repairs the ledger, finishes the jobs whose owner has died and reports them as lost, and\n"
       "completes what a crash left half done. Live jobs are kept. It is safe at any time.",
       {"pinfold gc"}});
  const auto host = TRY(job::Host::open(TRY(parser.parse(arguments)).config));
  const job::Recovery recovery = TRY(job::recover(*host));
  std::string text;
  for (const JobId& id : recovery.lost) text += concat("job ", id, ": lost, and now finished\n");
  for (const JobId& id : recovery.cleared)
    text += concat("job ", id, ": what was left of it is removed\n");
  for (const JobId& id : recovery.stuck)
    text += concat("job ", id, ": stuck, so its resources are not free yet\n");
  TRY(print(concat(text, counted(recovery.kept, "live job"), " kept\n")));
  for (const Error& trouble : recovery.troubles) say(trouble.text());
  return recovery.troubles.empty() ? 0 : kExitFailure;
}

}  // namespace pinfold::cli
