// Putting a grant in force on a job's cgroup, and reading it back.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "cgroup/tree.h"
#include "resource/device.h"
#include "resource/grant.h"

namespace pinfold::cgroup {

// A limit that this host has no means to enforce.
struct Unenforced {
  std::string limit;  // as the report names it: cpus, memory, swap, pids, huge_pages, idle, devices
  Error reason;
  bool asked = true;  // false where it only follows from another, and is no reason to refuse a job
};

// Any other failure is an error, which names the file, the value and the cause.
Result<std::vector<Unenforced>> enforce(const Tree& job, const Grant& grant,
                                        const std::vector<DeviceNumber>& denied_devices);

// Repeats the job's limits on a task's leaf. That limits nothing more, but runtimes such as Java
// size themselves by their own cgroup's files, and do not look at its parents'.
Status show_limits(const Tree& leaf, const Grant& grant);

// What an admin can do about a controller that the job's cgroup lacks.
[[nodiscard]] std::string remedy_for_missing(const Tree& job, std::string_view controller);

// Sets or changes the memory limit and the swap on top of it. Returns whether swap is limited.
Result<bool> limit_memory(const Group& memory, std::optional<Bytes> limit, Bytes swap);

// The CPUs, nodes and limits that are in force, for a job whose record is lost.
[[nodiscard]] Grant read_grant(const Tree& job);

}  // namespace pinfold::cgroup
