// The process behind job::spawn_monitor(). It answers with one line once it is at work.
#include <unistd.h>

#include <csignal>

#include "cli/commands.h"
#include "cli/job_options.h"
#include "job/monitor.h"
#include "terminal/output.h"

namespace pinfold::cli {

Result<int> monitor_command(Arguments arguments) {
  Parser parser(
      {"monitor --job J.T", "Stays with a job that has no supervisor. Pinfold runs this itself."});
  JobChoice choice(parser);
  // A helper's environment is bare, so it cannot work out a user's default directories.
  std::string state_dir;
  std::string spool_dir;
  parser.option("state-dir", "DIR", "the job's state_dir", state_dir);
  parser.option("spool-dir", "DIR", "the job's spool_dir", spool_dir);
  Config config = TRY(parser.parse(arguments)).config;
  if (!state_dir.empty()) config.state_dir = state_dir;
  if (!spool_dir.empty()) config.spool_dir = spool_dir;

  // The caller reaps its child at once, and is left with none.
  const pid_t child = fork();
  if (child < 0) return os_error("fork");
  if (child > 0) return 0;

  OpenJob opened = TRY(choice.open(std::move(config)));
  const bool enlisted = TRY(job::enlist_monitor(opened.job));
  std::signal(SIGPIPE, SIG_IGN);
  print("ready\n").ignore();
  dup2(STDIN_FILENO, STDOUT_FILENO);
  dup2(STDIN_FILENO, STDERR_FILENO);
  if (enlisted) job::serve_as_monitor(opened.job);
  return 0;
}

}  // namespace pinfold::cli
