// Users' processes that belong to no job.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "job/host.h"

namespace pinfold::job {

struct OutsideProcess {
  pid_t pid = 0;
  uid_t uid = 0;
  std::optional<Bytes> held;  // anonymous and shared memory
  std::optional<Duration> cpu_time;
  std::string cgroup;
};

// In the order of their pids. It reads nothing that a process can make it wait for.
Result<std::vector<OutsideProcess>> find_outside(const Host& host);

struct OutsideTotal {
  uint64_t processes = 0;
  Bytes held;
  Duration cpu_time{};
};

// By the user's name.
[[nodiscard]] std::map<std::string, OutsideTotal> sum_by_user(
    const std::vector<OutsideProcess>& all);
// "3 processes outside jobs hold 150 MiB (ada, bob)". There must be some.
[[nodiscard]] std::string describe_outside(const std::vector<OutsideProcess>& all);

}  // namespace pinfold::job
