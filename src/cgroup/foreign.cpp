#include "cgroup/foreign.h"

#include <cerrno>

#include "base/json.h"
#include "cgroup/walk.h"

namespace pinfold::cgroup {
namespace {

constexpr const char* kPin = "pinfold";

}  // namespace

Result<Foreign> find_foreign(const std::string& cgroup) {
  Foreign foreign{.name = base_name(cgroup)};
  std::vector<Hierarchy> hierarchies = resolve(cgroup, TRY(proc::cgroup_mounts()), {});
  if (hierarchies.empty()) {
    return Error{concat("no writable cgroup mount reaches ", quote(cgroup)),
                 "run Pinfold where the scheduler's cgroups are mounted"};
  }
  for (Hierarchy& hierarchy : hierarchies) {
    const auto directory = Directory::open(hierarchy.directory);
    if (!directory) continue;
    if (hierarchy.v2) {
      const std::string controllers = TRY(directory->read("cgroup.controllers"));
      for (const auto name : words(controllers)) hierarchy.controllers.emplace_back(name);
    }
    hierarchy.directory = parent_path(hierarchy.directory);
    hierarchy.cgroup = parent_path(hierarchy.cgroup);
    foreign.parent.hierarchies.push_back(std::move(hierarchy));
  }
  if (!foreign.parent.hierarchies.empty()) return foreign;
  return os_error(ENOENT, "find the cgroup", quote(cgroup));
}

Status pin(const Tree& foreign) {
  // A v1 cpuset is left without CPUs, so that it does not keep its parent from shrinking.
  for (const Group& group : foreign.groups()) TRY(group.directory.ensure_child(kPin, 0755));
  return {};
}

Status unpin(const Tree& foreign) {
  for (const Group& group : foreign.groups()) {
    TRY(unless_vanished(group.directory.remove_directory(kPin)));
  }
  return {};
}

void to_json(Json& json, const Foreign& foreign) {
  json["parent"] = foreign.parent;
  json["name"] = foreign.name;
}

void from_json(const Json& json, Foreign& foreign) {
  json.at("parent").get_to(foreign.parent);
  json.at("name").get_to(foreign.name);
}

}  // namespace pinfold::cgroup
