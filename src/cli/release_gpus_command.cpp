#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "device/inventory.h"
#include "device/release.h"
#include "resource/exit.h"

namespace pinfold::cli {
namespace {

// A child, and not this process, so that a daemon which it starts does not inherit the release.
Result<int> run_to_its_end(const std::vector<std::string>& command) {
  std::signal(SIGCHLD, SIG_DFL);
  pid_t child = 0;
  if (const int failure = posix_spawnp(&child, command.front().c_str(), nullptr, nullptr,
                                       c_strings(command).data(), environ)) {
    return os_error(failure, "run", command.front());
  }
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
    return os_error("wait for", command.front());
  return exit_of(status).value_or(Exit()).shell_status();
}

}  // namespace

Result<int> release_gpus_command(Arguments arguments) {
  Parser parser(
      {"release-gpus [OPTION]... -- COMMAND...",
       "Makes the agent and the jobs' samplers let go of the GPU driver, and runs a command that\n"
       "needs this, such as a reset. Jobs run on, and their GPUs are not sampled until the "
       "command\n"
       "has ended. Exits as the command does, and with 125 if Pinfold fails.",
       {"pinfold release-gpus -- nvidia-smi --gpu-reset -i 2",
        "pinfold release-gpus -- nvidia-smi -i 0 -mig 1"},
       Operands::command});
  const auto [config, command] = TRY(parser.parse(arguments));
  const Directory state = TRY(Directory::ensure_for_owner(config.state_dir, 0755));
  // An idle job's sampler wakes on every fourth interval.
  const FileLock release =
      TRY(device::release_gpus(state, 5 * config.sample_interval + config.devices.driver_timeout));
  Result<int> status = run_to_its_end(command);
  log::if_failed(device::forget_inventory(state), "cannot remove the old list of devices");
  return status;
}

}  // namespace pinfold::cli
