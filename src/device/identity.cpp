#include "device/identity.h"

#include <algorithm>

#include "proc/process.h"

namespace pinfold::device {

bool Identity::has_command_line() const {
  return !command.empty() && !command.starts_with('[');
}

Identity keep_known(Identity latest, const Identity& earlier) {
  if (latest.pid != earlier.pid || latest.start_time != earlier.start_time) return latest;
  const auto known_pids = [](const Identity& identity) {
    return std::ranges::count_if(identity.ns_pids, [](pid_t pid) { return pid > 0; });
  };
  if (known_pids(latest) < known_pids(earlier)) latest.ns_pids = earlier.ns_pids;
  if (latest.command.empty() || (!latest.has_command_line() && earlier.has_command_line())) {
    latest.command = earlier.command;
  }
  if (!latest.container_id) latest.container_id = earlier.container_id;
  return latest;
}

std::optional<std::string> container_of(pid_t pid) {
  for (const proc::Membership& membership : proc::memberships(pid).value_or({})) {
    if (auto id = container_id(membership.path)) return id;
  }
  return std::nullopt;
}

std::optional<std::string> container_id(std::string_view cgroup_path) {
  constexpr size_t kLength = 64;
  std::optional<std::string> id;
  while (!cgroup_path.empty()) {
    const std::string_view name = cgroup_path.substr(0, cgroup_path.find_first_of("/-.:_"));
    if (name.size() == kLength && name.find_first_not_of("0123456789abcdef") == name.npos) {
      id = name;
    }
    cgroup_path.remove_prefix(std::min(name.size() + 1, cgroup_path.size()));
  }
  return id;
}

}  // namespace pinfold::device
