#include "cgroup/position.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::cgroup {

Position position_in(const Tree& job, const std::string& name,
                     const std::vector<proc::Membership>& memberships) {
  Position position;
  for (const Group& group : job.groups()) {
    const Hierarchy& hierarchy = group.hierarchy;
    const auto line = std::ranges::find_if(
        memberships, [&](const proc::Membership& one) { return hierarchy.is_meant_by(one); });
    if (line == memberships.end()) continue;
    const std::string path = line->path + '/';
    const std::string home = concat(hierarchy.cgroup, '/', name, '/');
    if (path.starts_with(home)) {
      if (position.leaf.empty()) {
        position.leaf = split(std::string_view(path).substr(home.size()), '/').front();
      }
    } else if (hierarchy.v2) {
      position.outside.insert(kUnified);
      position.outside.insert(hierarchy.controllers.begin(), hierarchy.controllers.end());
    } else if (!hierarchy.has("cpuset") || line->path != hierarchy.cgroup) {
      // The kernel itself puts it in the root's cpuset when the job's last CPU goes offline.
      for (const auto controller : split(line->controllers, ','))
        position.outside.emplace(controller);
    }
  }
  return position;
}

}  // namespace pinfold::cgroup
