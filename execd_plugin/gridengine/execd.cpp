#include "execd_plugin/gridengine/execd.h"

#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "base/directory.h"
#include "base/install_paths.h"
#include "base/text.h"
#include "execd_plugin/gridengine/settings.h"

namespace pinfold::gridengine {

Result<Config> load_execds_config() {
  const char* path = std::getenv("PINFOLD_CONFIG");
  return load_config(path == nullptr ? "" : path);
}

std::optional<std::string> cluster_name() {
  const char* root = std::getenv("SGE_ROOT");
  const char* cell = std::getenv("SGE_CELL");
  if (root == nullptr) return std::nullopt;
  const std::string path =
      concat(root, '/', cell == nullptr ? "default" : cell, "/common/cluster_name");
  const std::string name = printable(trim(read_file(path).value_or("")));
  return name.empty() ? std::nullopt : std::optional(name);
}

Result<std::string> find_bin_dir(const Settings& settings) {
  std::string directory = settings.bin_dir;
  if (directory.empty()) {
    char parent[PATH_MAX] = {};
    const ssize_t size =
        readlink(concat("/proc/", getppid(), "/exe").c_str(), parent, PATH_MAX - 1);
    if (size > 0) directory = parent_path(parent);
  }
  if (access((directory + "/sge_shepherd").c_str(), X_OK) == 0) return directory;
  return Error{concat("there is no sge_shepherd in ", quote(directory)),
               "set bin_dir in the [gridengine] table of pinfold.toml"};
}

int introduce(std::string_view argument, std::string_view program, std::string_view setting,
              std::string_view purpose) {
  const bool asked = argument == "--version" || argument == "--help" || argument == "-h";
  const std::string text =
      argument == "--version"
          ? concat(program, ' ', kVersion, '\n')
          : concat("Usage: ", program, "\n\n", purpose, "\nexecd starts it once ", setting,
                   " names it.\n\nExamples:\n  qconf -mconf    # and write: ", setting, ' ',
                   kBinDir, '/', program, '\n');
  const Status written = write_all(asked ? STDOUT_FILENO : STDERR_FILENO, text, "the terminal");
  return asked && written ? 0 : 125;
}

}  // namespace pinfold::gridengine
