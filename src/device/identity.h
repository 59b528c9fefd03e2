// Who a host pid is to the people who run it: its pids in inner namespaces, and its container.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace pinfold::device {

struct Identity {
  pid_t pid = 0;
  uint64_t start_time = 0;  // tells it from others who have had the pid
  std::vector<pid_t> ns_pids;
  std::string command;
  std::optional<std::string> container_id;

  // False where `command` is only the process's name, in brackets.
  [[nodiscard]] bool has_command_line() const;
  friend bool operator==(const Identity&, const Identity&) = default;
};

// `latest`, with each fact that it lacks taken from an `earlier` look at the same process. While a
// process exits, /proc shows no command line, "/" for its v1 cgroups, and 0 for its inner pids.
[[nodiscard]] Identity keep_known(Identity latest, const Identity& earlier);

// Those of a job's processes that are on a device, by host pid, and who each is if that is known.
using Members = std::unordered_map<pid_t, std::optional<Identity>>;

// From the process's cgroups. Unlike its command line, they can be read without waiting for it.
[[nodiscard]] std::optional<std::string> container_of(pid_t pid);

// The innermost name of 64 hexadecimal digits in a cgroup's path, which is how Docker, Podman,
// containerd and CRI-O all write a container's id.
[[nodiscard]] std::optional<std::string> container_id(std::string_view cgroup_path);

}  // namespace pinfold::device
