#include "base/text.h"
#include "cli/commands.h"
#include "job/lifecycle.h"
#include "terminal/output.h"

namespace pinfold::cli {

Result<int> gc_command(Arguments arguments) {
  Parser parser(
      {"gc",
       "Repairs the ledger, finishes the jobs whose owner has died and reports them as lost, and\n"
       "completes what a crash left half done. Live jobs are kept. It is safe at any time.",
       {"pinfold gc"}});
  const auto host = TRY(job::Host::open(TRY(parser.parse(arguments)).config));
  const job::Recovery recovery = TRY(job::recover(*host));
  std::string text;
  for (const JobId& id : recovery.lost) text += concat("job ", id, ": lost, and now finished\n");
  for (const JobId& id : recovery.cleared) text += concat("job ", id, ": cleared away\n");
  for (const JobId& id : recovery.stuck)
    text += concat("job ", id, ": stuck, and keeps its grant\n");
  TRY(print(concat(text, counted(recovery.kept, "live job"), " kept\n")));
  for (const Error& trouble : recovery.troubles) say(trouble.text());
  return recovery.troubles.empty() ? 0 : kExitFailure;
}

}  // namespace pinfold::cli
