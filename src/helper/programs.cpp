#include "helper/programs.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "base/directory.h"
#include "base/install_paths.h"
#include "base/text.h"

namespace pinfold::helper {
namespace {

// The others are in kHelperDir.
constexpr std::string_view kInBinDir[] = {"pinfold", "pinfold-load-sensor", "pinfold-shepherd"};

bool exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

// Of the program or shared library that this code is part of. Empty if that is not known.
std::string own_directory() {
  Dl_info info{};
  link_map* module = nullptr;
  dladdr1(kInBinDir, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  char path[PATH_MAX] = {};
  // The link still names the directory after an upgrade has replaced the program.
  const bool known = module != nullptr && module->l_name[0] != '\0'
                         ? realpath(module->l_name, path) != nullptr
                         : readlink("/proc/self/exe", path, sizeof path - 1) > 0;
  if (!known) return "";
  const std::string directory = parent_path(path);
  return base_name(directory) == ".libs" ? parent_path(directory) : directory;
}

// "/bin" for kBinDir. Empty for a directory that was configured outside the prefix.
std::string_view below_prefix(std::string_view directory) {
  const std::string prefix = concat(kExecPrefix, '/');
  return directory.starts_with(prefix) ? directory.substr(prefix.size() - 1) : "";
}

// The prefix of the installation that `directory` is a part of. A file that was copied out of its
// installation, into Slurm's PluginDir for example, belongs to the configured one.
std::string prefix_of(const std::string& directory) {
  const std::string plugin_dir = concat(kLibDir, "/pinfold");
  for (const char* installed : {kHelperDir, plugin_dir.c_str(), kLibDir, kBinDir}) {
    const std::string_view part = below_prefix(installed);
    if (part.empty() || !directory.ends_with(part)) continue;
    std::string prefix = directory.substr(0, directory.size() - part.size());
    if (exists(concat(prefix, below_prefix(kHelperDir)))) return prefix;
  }
  return kExecPrefix;
}

}  // namespace

std::string program_path(std::string_view name, const std::string& directory) {
  if (!directory.empty() && exists(directory + "/config.status"))
    return concat(directory, '/', name);
  const char* installed = std::ranges::count(kInBinDir, name) > 0 ? kBinDir : kHelperDir;
  const std::string_view part = below_prefix(installed);
  return part.empty() ? concat(installed, '/', name)
                      : concat(prefix_of(directory), part, '/', name);
}

std::string program_path(std::string_view name) {
  return program_path(name, own_directory());
}

}  // namespace pinfold::helper
