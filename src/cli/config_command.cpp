#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "terminal/output.h"

namespace pinfold::cli {

Result<int> config_command(Arguments arguments) {
  Parser parser(
      {"config [KEY]",
       "Checks the configuration and shows the paths in force. With KEY, prints that one\n"
       "alone: file, cgroup_root, state_dir, spool_dir or agent_socket.",
       {"pinfold config --config ./pinfold.toml", "pinfold config spool_dir"},
       Operands::anywhere});
  const auto [config, keys] = TRY(parser.parse(arguments));
  const Rows paths{{"file", config.file},
                   {"cgroup_root", config.cgroup_root},
                   {"state_dir", config.state_dir},
                   {"spool_dir", config.spool_dir},
                   {"agent_socket", config.agent_socket}};
  if (keys.empty()) TRY(print(table(paths)));
  for (const std::string& key : keys) {
    const auto row = std::ranges::find(paths, key, [](const auto& cells) { return cells[0]; });
    if (row == paths.end()) return parser.misuse(concat(quote(key), " is not the key of a path"));
    TRY(print(row->back() + '\n'));
  }
  return 0;
}

}  // namespace pinfold::cli
