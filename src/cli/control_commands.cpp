// suspend, resume, kill and adopt.
#include <strings.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/signal_names.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/job_options.h"

namespace pinfold::cli {
namespace {

Result<int> parse_signal(const std::string& text) {
  const char* name = text.c_str() + (strncasecmp(text.c_str(), "SIG", 3) == 0 ? 3 : 0);
  for (int signal = 1; signal < NSIG; ++signal) {
    const char* known = signal_name(signal);
    if (parse_integer<int>(text) == signal || (known != nullptr && strcasecmp(name, known) == 0))
      return signal;
  }
  return Error{concat(quote(text), " is not a signal"), "write one such as TERM, SIGUSR1 or 15",
               EINVAL};
}

// For the commands that take nothing but the job.
Result<int> act_on_job(Usage usage, Arguments arguments, Status (job::Run::*act)()) {
  Parser parser(std::move(usage));
  JobChoice choice(parser);
  OpenJob opened = TRY(choice.open(TRY(parser.parse(arguments)).config));
  TRY((opened.run.*act)());
  return 0;
}

}  // namespace

Result<int> suspend_command(Arguments arguments) {
  return act_on_job(
      {"suspend --job J[.T]",
       "Freezes every process of a job. It keeps its resources, and its time limit runs on.",
       {"pinfold suspend --job 42.1"}},
      arguments, &job::Run::suspend);
}

Result<int> resume_command(Arguments arguments) {
  return act_on_job({"resume --job J[.T]", "Thaws a suspended job.", {"pinfold resume --job 42.1"}},
                    arguments, &job::Run::resume);
}

Result<int> kill_command(Arguments arguments) {
  Parser parser(
      {"kill --job J[.T] [--signal SIGNAL]",
       "Signals every process of a job. The job keeps its resources until it is finished.",
       {"pinfold kill --job 42.1", "pinfold kill --job 42.1 --signal USR1"}});
  JobChoice choice(parser);
  int signal = SIGKILL;
  parser.option("signal", "SIGNAL", "by name or number (default: KILL)", signal, parse_signal);
  OpenJob opened = TRY(choice.open(TRY(parser.parse(arguments)).config));
  TRY(opened.run.send_signal(signal));
  return 0;
}

Result<int> adopt_command(Arguments arguments) {
  Parser parser(
      {"adopt --job J[.T] PID...",
       "Moves running processes into a job, with all their threads. Children that they already\n"
       "have stay where they are.",
       {"pinfold adopt --job 42.1 31337"},
       Operands::anywhere});
  JobChoice choice(parser);
  Invocation invocation = TRY(parser.parse(arguments));
  if (invocation.operands.empty()) return parser.misuse("there is no pid to adopt");
  std::vector<pid_t> pids;
  for (const std::string& operand : invocation.operands) {
    const auto pid = parse_count(operand);
    if (!pid) return parser.misuse(concat(quote(operand), " is not a pid"));
    pids.push_back(static_cast<pid_t>(*pid));
  }
  OpenJob opened = TRY(choice.open(std::move(invocation.config)));
  for (const pid_t pid : pids) TRY(opened.run.adopt(pid));
  return 0;
}

}  // namespace pinfold::cli
