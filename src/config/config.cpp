#include "config/config.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/fd.h"
#include "base/install_paths.h"
#include "base/text.h"
#include "config/host_view.h"

namespace pinfold {
namespace {

constexpr size_t kLargestFile = 1 << 20;

std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

std::string absolute(const std::string& path) {
  if (path.starts_with('/')) return path;
  char* resolved = realpath(path.c_str(), nullptr);
  std::string result = resolved == nullptr ? path : resolved;
  std::free(resolved);
  return result;
}

std::string host_directory(std::string_view kind) {
  return concat(kLocalStateDir, '/', kind, "/pinfold");
}

std::string default_socket(const std::string& state_dir) {
  return state_dir + "/agent/agent.sock";
}

// A user who may not write the host's directory gets one of their own.
std::string default_directory(std::string_view kind) {
  std::string system = host_directory(kind);
  if (geteuid() == 0 || getuid() == 0 ||
      faccessat(AT_FDCWD, system.c_str(), W_OK, AT_EACCESS) == 0) {
    return system;
  }
  std::string home = variable("XDG_STATE_HOME");
  if (!home.starts_with('/')) home = variable("HOME") + "/.local/state";
  return concat(home, "/pinfold/", kind);
}

std::string chosen_path(const std::string& path) {
  return path.empty() ? variable("PINFOLD_CONFIG") : path;
}

std::string file_at(const std::string& path) {
  return path.empty() ? concat(kSysconfDir, "/pinfold/pinfold.toml") : path;
}

Result<Config> read_config(const std::string& path) {
  const bool installed = path.empty();
  const std::string file = file_at(path);
  const auto text = read_file(file, kLargestFile);
  if (text) return parse_config(*text, absolute(file));
  if (installed && text.error().code == ENOENT) return Config{};
  return text.error().with_remedy(
      "name a readable TOML file of at most 1 MiB with --config or PINFOLD_CONFIG");
}

}  // namespace

Result<Config> load_config(const std::string& path) {
  Config config = TRY(read_config(chosen_path(path)));
  if (config.state_dir.empty()) config.state_dir = default_directory("lib");
  if (config.spool_dir.empty()) config.spool_dir = default_directory("spool");
  if (config.agent_socket.empty()) config.agent_socket = default_socket(config.state_dir);
  return config;
}

bool is_in_watch_mode(const std::string& path,
                      const std::function<Result<config::Subject>()>& subject) {
  const std::string text = read_file(file_at(chosen_path(path)), kLargestFile).value_or("");
  const auto config = parse_config(text, "");
  if (!config) return config::says_watch_only(text);
  if (const auto mode = config->rules.only_mode()) return mode == Mode::watch;
  const auto job = subject();
  return job && config->rules.settings_for(*job).mode == Mode::watch;
}

Config host_view(Config config) {
  const bool socket_follows = config.agent_socket == default_socket(config.state_dir);
  if (config.state_dir == default_directory("lib")) config.state_dir = host_directory("lib");
  if (config.spool_dir == default_directory("spool")) config.spool_dir = host_directory("spool");
  if (socket_follows) config.agent_socket = default_socket(config.state_dir);
  return config;
}

}  // namespace pinfold
