#include "cgroup/original_cgroups.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/directory.h"
#include "base/text.h"

namespace pinfold::cgroup {
namespace {

Status move_caller_to(const std::string& directory) {
  return TRY(Directory::open(directory)).set("cgroup.procs", std::to_string(getpid()));
}

bool move_caller_above(std::string directory) {
  while (directory.size() > 1) {
    directory = parent_path(directory);
    if (move_caller_to(directory)) return true;
  }
  return false;
}

}  // namespace

Result<OriginalCgroups> OriginalCgroups::of_caller(const Root& root) {
  const auto mounts = TRY(proc::cgroup_mounts());
  const auto own = resolve(".", mounts, TRY(proc::memberships(getpid())));
  OriginalCgroups original;
  for (const Hierarchy& hierarchy : root.hierarchies) {
    const auto same = std::ranges::find_if(own, [&](const Hierarchy& other) {
      return other.v2 == hierarchy.v2 && (other.v2 || other.controllers == hierarchy.controllers);
    });
    if (same == own.end()) {
      return Error{concat("no mount reaches this process's cgroup from ", hierarchy.directory,
                          ", so it could not come back"),
                   "start it in a cgroup that is mounted", ENOENT};
    }
    original.places_.push_back({hierarchy, parent_path(same->directory)});
  }
  return original;
}

Status OriginalCgroups::go_back() const {
  // The tracker is left last, so that a Finish meanwhile finds a process that is half out.
  for (auto place = places_.rbegin(); place != places_.rend(); ++place) {
    const Status moved = move_caller_to(place->directory);
    if (moved || move_caller_to(concat(place->root.directory, '/', kSupervisors))) continue;
    if (!move_caller_above(place->directory)) return moved.error();
  }
  return {};
}

}  // namespace pinfold::cgroup
