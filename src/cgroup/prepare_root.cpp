// Making the root fit for jobs. On a launch it usually is, which one read in each hierarchy shows.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/directory.h"
#include "base/text.h"
#include "cgroup/cpuset.h"
#include "cgroup/note.h"
#include "cgroup/root.h"
#include "proc/host.h"

namespace pinfold::cgroup {
namespace {

constexpr std::array<std::string_view, 6> kV2Controllers{"cpuset", "cpu",     "io",
                                                         "memory", "hugetlb", "pids"};
constexpr const char* kMadeNote = "made";

std::vector<std::string> listed(const Directory& cgroup, const std::string& file) {
  const std::string text = cgroup.read(file).value_or("");
  std::vector<std::string> names;
  for (const std::string_view name : words(text)) {
    if (std::ranges::find(kV2Controllers, name) != kV2Controllers.end()) names.emplace_back(name);
  }
  return names;
}

bool is_cgroup(const Directory& directory) {
  return directory.has("cgroup.procs");
}

// Enabling cpuset, cpu or pids there would succeed, and turn the cgroup into a threaded one.
bool holds_processes(const Directory& cgroup) {
  return cgroup.has("cgroup.type") && !trim(cgroup.read("cgroup.procs").value_or("")).empty();
}

// Whatever cannot be enabled is named later, if a job needs it.
void hand_down_controllers(const Directory& cgroup, bool from_above) {
  if (from_above && listed(cgroup, "cgroup.controllers").size() < kV2Controllers.size()) {
    const auto parent = cgroup.parent();
    if (parent && is_cgroup(*parent)) hand_down_controllers(*parent, true);
  }
  if (holds_processes(cgroup)) return;
  const auto enabled = listed(cgroup, "cgroup.subtree_control");
  for (const std::string& name : listed(cgroup, "cgroup.controllers")) {
    if (std::ranges::find(enabled, name) != enabled.end()) continue;
    cgroup.set("cgroup.subtree_control", '+' + name).ignore();
  }
}

Status prepare_v2(Hierarchy& hierarchy, const Directory& root, bool from_above) {
  hierarchy.controllers.clear();
  if (!from_above && listed(root, "cgroup.controllers").empty()) return {};
  hierarchy.controllers = listed(root, "cgroup.subtree_control");
  const auto enabled = [&](std::string_view name) {
    return name == "hugetlb" || hierarchy.has(name);
  };
  if (std::ranges::all_of(kV2Controllers, enabled)) return {};
  if (from_above && holds_processes(root)) {
    return Error{concat(root.path(), " holds processes, so it cannot give jobs controllers"),
                 "move them to a cgroup beneath it, or set cgroup_root to an empty one"};
  }
  hand_down_controllers(root, from_above);
  hierarchy.controllers = listed(root, "cgroup.subtree_control");
  return {};
}

// A new v1 cpuset is empty, and one that lost a CPU to hotplug does not get it back. Those that we
// made follow their parents; one that the site made is the site's choice.
// Returns what the cgroup has afterwards.
Result<Binding> fill_cpuset(const Hierarchy& hierarchy, const Directory& cgroup,
                            const Binding& present, bool ours, bool all_ours) {
  const bool empty = present.cpus.empty() || present.mems.empty();
  if (!empty && !ours && !read_note(cgroup, kMadeNote)) return present;
  const Directory parent = TRY(cgroup.parent());
  if (!is_cgroup(parent)) return present;
  const Binding above = TRY(read_cpuset(hierarchy, parent));
  Binding offered = TRY(fill_cpuset(hierarchy, parent, above, all_ours, all_ours));
  if (offered == present) return offered;
  if (empty) write_note(cgroup, kMadeNote, "1");
  TRY(write_cpuset(hierarchy, cgroup, offered));
  return offered;
}

// A GPU's driver may add its memory, as a node without CPUs, after the root was made.
bool lacks_added_memory(const NodeSet& mems) {
  const auto nodes_with = [](const char* what) {
    const std::string list = read_file(concat("/sys/devices/system/node/has_", what)).value_or("");
    return NodeSet::parse(list).value_or({});
  };
  const NodeSet missing = nodes_with("memory") - mems;
  return !missing.empty() && !nodes_with("cpu").contains(missing);
}

Status prepare_cpuset(const Hierarchy& hierarchy, const Directory& root, Root::Origin origin) {
  const Binding present = TRY(read_cpuset(hierarchy, root));
  if (!present.mems.empty() && !lacks_added_memory(present.mems) &&
      present.cpus.contains(TRY(proc::online_cpus()))) {
    return {};
  }
  const auto filled = fill_cpuset(hierarchy, root, present, origin != Root::Origin::configured,
                                  origin == Root::Origin::prepared);
  // A root that stays narrow can still hold jobs.
  if (!filled && (present.cpus.empty() || present.mems.empty())) return filled.error();
  return {};
}

Status prepare(Hierarchy& hierarchy, const Root& root) {
  const Directory directory = TRY(Directory::ensure(hierarchy.directory, 0755));
  if (geteuid() != 0 && eaccess(directory.path().c_str(), W_OK) != 0) {
    return os_error("write to", directory.path());
  }
  if (hierarchy.v2) {
    // On a hybrid host the controllers are v1's, and above a scope they are systemd's to give.
    const bool hybrid = root.hierarchies.size() > 1;
    return prepare_v2(hierarchy, directory, !hybrid && root.origin != Root::Origin::scope);
  }
  return hierarchy.has("cpuset") ? prepare_cpuset(hierarchy, directory, root.origin) : Status();
}

// On a hybrid host the v2 hierarchy counts CPU time, and from Linux 5.2 it freezes too.
bool is_superseded(const Hierarchy& hierarchy, const Root& usable) {
  if (usable.hierarchies.empty() || !usable.hierarchies.front().v2) return false;
  const auto can_freeze = [&] {
    const auto unified = Directory::open(usable.hierarchies.front().directory);
    return unified && unified->has("cgroup.freeze");
  };
  return hierarchy.has_only("cpuacct") || (hierarchy.has_only("freezer") && can_freeze());
}

}  // namespace

Result<Root> prepare_root(Root root) {
  Root usable{root.origin};
  std::optional<Error> refusal;
  for (Hierarchy& hierarchy : root.hierarchies) {
    if (is_superseded(hierarchy, usable)) continue;
    const Status prepared = prepare(hierarchy, root);
    if (prepared) {
      usable.hierarchies.push_back(hierarchy);
    } else if (const int code = prepared.error().code;
               code == EACCES || code == EPERM || code == EROFS) {
      refusal = prepared.error();
    } else {
      tidy_root(root);
      return prepared.error();
    }
  }
  if (!usable.hierarchies.empty() || !refusal) return usable;
  return refusal->with_remedy("run as root, or have root run pinfold-setup-cgroups --user NAME");
}

}  // namespace pinfold::cgroup
