// The directory that holds the jobs' cgroups, once in each hierarchy that the host has mounted.
//
// locate_root() decides where it is, prepare_root() makes it fit for jobs, and tidy_root() removes
// one that nobody configured. Each job's record keeps its Root, so a job is found again whatever
// the configuration or the caller's own cgroups are by then.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "base/result.h"
#include "proc/mounts.h"
#include "proc/process.h"

namespace pinfold::cgroup {

// Beside the jobs, for processes of ours that must outlive an execution daemon's unit.
inline constexpr const char* kSupervisors = "supervisors";
// Also beside them, for what jobs in watch mode have left running.
inline constexpr const char* kReleased = "released";

// memory.events then leaves out the cgroups beneath, as it did before Linux 5.2.
inline constexpr std::string_view kLocalEvents = "memory_localevents";
// Huge pages then count against memory.max. Linux 6.6 has it, and systemd 262 sets it.
inline constexpr std::string_view kHugePagesAreMemory = "memory_hugetlb_accounting";

struct Hierarchy {
  bool v2 = false;
  std::string directory;  // the root's, in the file system
  std::string cgroup;     // the root's, as /proc/PID/cgroup spells it
  // On v1 the mount's controllers, with "noprefix" where it applies. On v2, those that jobs get.
  std::vector<std::string> controllers;
  // The options of a v2 mount that change what the memory controller counts.
  std::vector<std::string> options;

  [[nodiscard]] bool has(std::string_view controller) const;
  [[nodiscard]] bool has_only(std::string_view controller) const;
  [[nodiscard]] bool has_option(std::string_view option) const;
  // Whether this line of /proc/PID/cgroup is about this hierarchy.
  [[nodiscard]] bool is_meant_by(const proc::Membership& membership) const;
  friend bool operator==(const Hierarchy&, const Hierarchy&) = default;
};

struct Root {
  enum class Origin {
    configured,  // cgroup_root
    prepared,    // by pinfold-setup-cgroups
    caller,      // beneath the caller's own cgroups, for as long as it holds a job
    scope,       // a systemd scope that was delegated to the caller
  };

  Origin origin = Origin::configured;
  std::vector<Hierarchy> hierarchies;  // the first is the best at telling who is in a job

  friend bool operator==(const Root&, const Root&) = default;
};

// Whether locate_root() may, as a last resort, move this process into a new systemd scope.
enum class Delegation : bool { forbidden, allowed };

// `configured` is the cgroup_root key, or empty. Makes no cgroup, save for such a scope.
Result<Root> locate_root(const std::string& configured, Delegation delegation);

// The pure part of that: `path` in each usable mount. A relative one starts at `own` cgroups.
[[nodiscard]] std::vector<Hierarchy> resolve(const std::string& path,
                                             const std::vector<proc::CgroupMount>& mounts,
                                             const std::vector<proc::Membership>& own);

// Makes what is missing: directories, v1 cpusets' CPUs and nodes, v2 controllers. Returns the root
// with the hierarchies that jobs need and the caller may write, and the controllers that jobs will
// get.
Result<Root> prepare_root(Root root);
// For a host that has no device to fence.
void leave_out_devices(Root& root);
void tidy_root(const Root& root);

// The names of the directories in the root.
[[nodiscard]] std::vector<std::string> list_root(const Root& root);
// The name of the one that holds `pid`, at any depth.
[[nodiscard]] std::optional<std::string> holder_of(const Root& root, pid_t pid);
// Moves `pid` to supervisors/, where the root has that, out of reach of its own unit's restart.
Status move_to_supervisors(const Root& root, pid_t pid);

void to_json(Json& json, const Root& root);
void from_json(const Json& json, Root& root);

}  // namespace pinfold::cgroup
