// pinfold: the program on the launch path. It loads only libc and libm, and hands the
// commands that need more to pinfold-tools.
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "helper/programs.h"
#include "log/syslog.h"

namespace pinfold::cli {
namespace {

Result<int> in_tools(Arguments arguments) {
  std::vector<std::string> command{helper::program_path(helper::kToolsProgram)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  execv(command.front().c_str(), c_strings(command).data());
  return os_error("run", command.front()).with_remedy("install Pinfold again");
}

// A process of release 0.1.0 that outlives an upgrade runs "pinfold detach deliverer OPTION...".
Result<int> old_detach(Arguments arguments) {
  char background[] = "--background";
  std::vector<char*> words(arguments.begin() + 1, arguments.end());
  words.push_back(background);
  return in_tools(words);
}

constexpr Command kCommands[] = {
    {"run", vital<run_command>, "run a command as a job of its own"},
    {"start", vital<start_command>, "book a job's resources and make its cgroup"},
    {"join", vital<join_command>, "run a task in a started job"},
    {"finish", vital<finish_command>,
     "kill what is left of a job, report it and free its resources"},
    {"suspend", vital<suspend_command>, "freeze a job"},
    {"resume", vital<resume_command>, "thaw a job"},
    {"kill", vital<kill_command>, "signal every process of a job"},
    {"adopt", vital<adopt_command>, "move running processes into a job"},
    {"ps", in_tools, "list running jobs, or the processes outside them"},
    {"pids", pids_command, "show a job's host pids beside its namespace pids"},
    {"top", in_tools, "watch the cores, memory and devices of this host's jobs"},
    {"metrics", in_tools, "print this host's figures for Prometheus"},
    {"gc", vital<gc_command>, "finish the jobs whose owner has died, and repair the ledger"},
    {"release-gpus", release_gpus_command, "let go of the GPUs while a command resets one"},
    {"plan", in_tools, "show where a job would be placed, or rank hosts for it"},
    {"zones", in_tools, "show what each NUMA node has left"},
    {"deliver", in_tools, "send undelivered reports to the site's directory or hook now"},
    {"publish", in_tools, "put whole jobs' summaries in Slurm's accounting database"},
    {"report", in_tools, "show what jobs used: one with advice, many, or sums"},
    {"doctor", in_tools, "check this host, and give the remedy for each finding"},
    {"config", config_command, "check the configuration, or show the rule that a job would get"},
    {"detach", old_detach},
    {"monitor", vital<monitor_command>},
    {"remove-private", vital<remove_private_command>},
    {"tell-user", tell_user_command},
};

}  // namespace
}  // namespace pinfold::cli

int main(int argc, char** argv) {
  pinfold::log::to_syslog_as_command();
  return pinfold::cli::dispatch(pinfold::cli::kCommands, argc, argv);
}
