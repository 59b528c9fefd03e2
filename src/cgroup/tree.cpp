#include "cgroup/tree.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "cgroup/cpuset.h"
#include "cgroup/waiting.h"
#include "cgroup/walk.h"

namespace pinfold::cgroup {
namespace {

constexpr mode_t kMode = 0755;

Status inherit_cpuset(const Group& group, const Directory& parent) {
  if (group.v2() || !group.hierarchy.has("cpuset")) return {};
  if (!trim(TRY(group.directory.read(file_in_force(group.hierarchy, "cpus")))).empty()) return {};
  return write_cpuset(group.hierarchy, group.directory, TRY(read_cpuset(group.hierarchy, parent)));
}

// A task is frozen and bound by its leaf, which also counts its memory and CPU time.
bool needs_leaves(const Tree& job, const Hierarchy& hierarchy) {
  return hierarchy.has("freezer") || hierarchy.has("cpuset") || hierarchy.has("memory") ||
         (hierarchy.has("cpuacct") && job.unified() == nullptr);
}

Error explain_mkdir(const Error& error) {
  if (error.code == EAGAIN) {
    return error.with_remedy("raise cgroup.max.descendants and cgroup.max.depth above it");
  }
  if (error.code != ENOSPC && error.code != ENOMEM) return error;
  return error.with_remedy("the kernel has no room for more cgroups: free memory, or remove some");
}

Status remove_group(const Directory& cgroup) {
  TRY(remove_descendants(cgroup));
  if (rmdir(cgroup.path().c_str()) == 0) return {};
  return unless_vanished(os_error("remove", cgroup.path()));
}

}  // namespace

Result<Tree> Tree::make(const Root& root, const std::string& name) {
  Tree tree;
  for (const Hierarchy& hierarchy : root.hierarchies) {
    const auto parent = Directory::open(hierarchy.directory);
    auto made = parent ? parent->make_child(name, kMode) : parent.error();
    if (!made) {
      tree.remove(uptime()).ignore();
      return explain_mkdir(made.error());
    }
    tree.groups_.push_back({hierarchy, std::move(*made)});
  }
  return tree;
}

Result<Tree> Tree::open(const Root& root, const std::string& name) {
  Tree tree;
  for (const Hierarchy& hierarchy : root.hierarchies) {
    auto directory = Directory::open(concat(hierarchy.directory, '/', name));
    if (!directory && !vanished(directory.error())) return directory.error();
    if (directory) tree.groups_.push_back({hierarchy, std::move(*directory)});
  }
  return tree;
}

const Group* Tree::unified() const {
  return exists() && tracker().v2() ? &tracker() : nullptr;
}

const Group* Tree::with(std::string_view controller) const {
  const auto group =
      std::ranges::find_if(groups_, [&](const Group& g) { return g.hierarchy.has(controller); });
  return group == groups_.end() ? nullptr : &*group;
}

Result<Tree> Tree::open_child(const std::string& name) const {
  Tree child;
  for (const auto& [hierarchy, parent] : groups_) {
    auto directory = parent.child(name);
    if (!directory && !vanished(directory.error())) return directory.error();
    if (directory) child.groups_.push_back({hierarchy, std::move(*directory)});
  }
  return child;
}

Result<Tree> Tree::ensure_child(const std::string& name, Cpuset cpuset) const {
  return ensure_in(name, cpuset, false);
}

Result<Tree> Tree::ensure_leaf(const std::string& name, Cpuset cpuset) const {
  return ensure_in(name, cpuset, true);
}

Result<Tree> Tree::ensure_in(const std::string& name, Cpuset cpuset, bool only_where_needed) const {
  Tree child;
  for (const auto& [hierarchy, parent] : groups_) {
    // v1 forgets a removed child's I/O, so there processes stay in the job's own cgroup.
    const bool is_spared = hierarchy.has("blkio") ||
                           (cpuset == Cpuset::parents && hierarchy.has_only("cpuset")) ||
                           (only_where_needed && !needs_leaves(*this, hierarchy));
    if (is_spared && &parent != &tracker().directory) continue;
    auto made = parent.ensure_child(name, kMode);
    if (!made && made.error().code == ENOMEM) {
      // The kernel charges a cgroup's own memory to its parent.
      return made.error().with_remedy("give the job more with --mem, or free some on the host");
    }
    if (!made) return explain_mkdir(made.error());
    child.groups_.push_back({hierarchy, std::move(*made)});
    TRY(inherit_cpuset(child.groups_.back(), parent));
  }
  return child;
}

Status Tree::remove(Duration deadline) const {
  // The tracker goes last, so that a crash leaves a job that can still be found.
  for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
    Status removed;
    // A process that has left the lists can pin its cgroup a little longer.
    const auto settled = [&] {
      removed = remove_group(group->directory);
      return removed || removed.error().code != EBUSY;
    };
    if (!back_off_until(settled, deadline) || !removed) return removed;
  }
  return {};
}

}  // namespace pinfold::cgroup
