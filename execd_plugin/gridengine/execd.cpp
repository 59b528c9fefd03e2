#include "execd_plugin/gridengine/execd.h"

#include <unistd.h>

#include <cstdlib>

#include "base/directory.h"
#include "base/install_paths.h"
#include "base/text.h"
#include "execd_plugin/gridengine/settings.h"
#include "helper/programs.h"
#include "proc/daemon.h"

namespace pinfold::gridengine {

std::string execds_config_path() {
  const char* path = std::getenv("PINFOLD_CONFIG");
  return path == nullptr ? "" : path;
}

Result<Config> load_execds_config() {
  return load_config(execds_config_path());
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

Result<std::string> find_bin_dir(const Settings& settings, pid_t execd) {
  const std::string directory =
      settings.bin_dir.empty() ? parent_path(proc::program_of(execd)) : settings.bin_dir;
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
                   helper::program_path(program), '\n');
  const Status written = write_all(asked ? STDOUT_FILENO : STDERR_FILENO, text, "the terminal");
  return asked && written ? 0 : 125;
}

}  // namespace pinfold::gridengine
