#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "cli/commands.h"
#include "helper/caller.h"
#include "report/read/advice.h"

namespace pinfold::cli {
namespace {

Result<helper::Reply> advice_for_input() {
  const accounting::Run run{TRY(report::decode(TRY(read_all(STDIN_FILENO, "the report"))))};
  helper::Reply reply;
  for (const std::string& line : accounting::advise(run)) {
    reply.push_back({helper::kValue, printable(line, 1024)});
  }
  return reply;
}

}  // namespace

// advise <REPORT, for a job's footer. Every user could read the report in a command line.
Result<int> advise_command(Arguments /*arguments*/) {
  const helper::Caller caller;
  TRY(caller.answer(advice_for_input()));
  return 0;
}

}  // namespace pinfold::cli
