#include "proc/daemon.h"

#include <unistd.h>

#include <climits>

#include "base/directory.h"
#include "base/text.h"

namespace pinfold::proc {

std::optional<Identity> find_daemon(std::string_view name, Proof proof) {
  std::optional<Identity> oldest;
  for (const pid_t pid : all_pids()) {
    const auto seen = status(pid);
    if (!seen || seen->name != name || seen->uid != 0) continue;
    if (proof == Proof::program && base_name(program_of(pid)) != name) continue;
    const auto process = identify(pid);
    if (process && (!oldest || process->start_time < oldest->start_time)) oldest = *process;
  }
  return oldest;
}

std::string program_of(pid_t pid) {
  constexpr std::string_view kReplaced = " (deleted)";
  char path[PATH_MAX] = {};
  if (readlink(concat("/proc/", pid, "/exe").c_str(), path, sizeof path - 1) <= 0) return "";
  std::string_view program = path;
  if (program.ends_with(kReplaced)) program.remove_suffix(kReplaced.size());
  return std::string(program);
}

std::vector<std::string> variables_of(pid_t pid, std::string_view prefix) {
  std::vector<std::string> found;
  const std::string all = read_file(concat("/proc/", pid, "/environ")).value_or("");
  for (const std::string_view variable : split(all, '\0')) {
    if (variable.starts_with(prefix)) found.emplace_back(variable);
  }
  return found;
}

std::vector<pid_t> all_pids() {
  std::vector<pid_t> pids;
  const auto top = Directory::open("/proc");
  if (!top) return pids;
  for (const std::string& entry : top->list().value_or({})) {
    if (const auto pid = parse_integer<pid_t>(entry)) pids.push_back(*pid);
  }
  return pids;
}

}  // namespace pinfold::proc
