#include "options/dispatch.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/install_paths.h"
#include "base/text.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

std::string overview(std::span<const Command> commands) {
  Rows rows;
  for (const Command& command : commands) {
    if (!command.summary.empty())
      rows.push_back({std::string(command.name), std::string(command.summary)});
  }
  return concat(
      "Usage: pinfold COMMAND [OPTION]...\n\n"
      "Gives each job its own cgroup, cores, memory and devices, kills what it leaves behind,\n"
      "and reports what it used.\n\nCommands:\n",
      table(rows, "  "),
      "\nExamples:\n  pinfold run --cores 2 --mem 4G -- ./simulate\n  pinfold run --help\n"
      "  pinfold --version\n");
}

// Otherwise a file of ours could become descriptor 2, and a message would land in it. The
// placeholders close on exec, so a task finds its streams as closed as the caller left them.
void occupy_closed_streams() {
  for (int fd = 0; fd < 3; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
  }
}

Result<int> run(std::span<const Command> commands, Arguments arguments) {
  // "pinfold --config FILE run" is "pinfold run --config FILE".
  const std::string_view first = arguments.empty() ? "" : arguments.front();
  const size_t before = first == "--config" ? 2 : first.starts_with("--config=") ? 1 : 0;
  if (arguments.size() <= before) return Error{"no command given", "see 'pinfold --help'"};
  std::rotate(arguments.begin(), arguments.begin() + before, arguments.begin() + before + 1);

  // "pinfold help run" is "pinfold run --help".
  char help[] = "--help";
  if (arguments.size() == 2 && std::string_view(arguments[0]) == "help") {
    arguments[0] = std::exchange(arguments[1], help);
  }

  const std::string_view name = arguments.front();
  if (name == "--help" || name == "-h" || name == "help") {
    TRY(print(overview(commands)));
    return 0;
  }
  if (name == "--version") {
    TRY(print(concat("pinfold ", kVersion, '\n')));
    return 0;
  }
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command != commands.end()) return command->run(arguments);
  return Error{concat("unknown command ", quote(name)), "see 'pinfold --help'"};
}

}  // namespace

int dispatch(std::span<const Command> commands, int argc, char** argv) {
  occupy_closed_streams();
  const Result<int> status = run(commands, Arguments(argv + 1, std::max(argc - 1, 0)));
  if (status) return *status;
  say(status.error().text());
  return kExitFailure;
}

}  // namespace pinfold::cli
