// Whom the OOM killer has killed. No cgroup file says that, and only root can read the kernel's
// log.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace pinfold::proc {

struct OomKill {
  pid_t pid = 0;
  std::string name;    // as the log escapes it
  std::string cgroup;  // empty where the kernel has left it out, as it does in a burst of kills
  std::optional<Bytes> held;

  // Whether it was in the cgroup `home` or beneath it. The log is older than most pids, so that
  // `home` has its pid counts only where the log names no cgroup.
  [[nodiscard]] bool was_in(const std::string& home, bool has_its_pid) const {
    return cgroup.empty() ? has_its_pid : (cgroup + '/').starts_with(home + '/');
  }
};

// `records` are those of /dev/kmsg. The oldest kill comes first.
[[nodiscard]] std::vector<OomKill> parse_oom_log(std::string_view records);
// None, if the log cannot be read.
[[nodiscard]] std::vector<OomKill> read_oom_log();

}  // namespace pinfold::proc
