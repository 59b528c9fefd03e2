// One job's cgroup, held open in every hierarchy of its root. The other files of this folder act on
// a Tree, and its callers never learn which cgroup version lies beneath.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/directory.h"
#include "base/result.h"
#include "base/units.h"
#include "cgroup/root.h"

namespace pinfold::cgroup {

// A cgroup in one hierarchy.
struct Group {
  Hierarchy hierarchy;
  Directory directory;

  [[nodiscard]] bool v2() const { return hierarchy.v2; }
};

class Tree {
 public:
  // Makes <root>/<name> in every hierarchy, or in none.
  static Result<Tree> make(const Root& root, const std::string& name);
  // Opens what is left of it, which may be nothing.
  static Result<Tree> open(const Root& root, const std::string& name);

  [[nodiscard]] bool exists() const { return !groups_.empty(); }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  // The group that tells who is in the job. The tree must exist.
  [[nodiscard]] const Group& tracker() const { return groups_.front(); }
  // These give null where the host has no such group.
  [[nodiscard]] const Group* unified() const;
  [[nodiscard]] const Group* with(std::string_view controller) const;

  // The cgroup `name` beneath this one, in the hierarchies that have it.
  Result<Tree> open_child(const std::string& name) const;
  // A v1 cpuset must lie within its parent's, so each child that has one of its own costs a write
  // whenever the parent's changes. A hierarchy that has other work to do gets the child anyway.
  enum class Cpuset : bool { own, parents };
  // Makes it where it is missing. A v1 cpuset starts with its parent's CPUs and nodes.
  Result<Tree> ensure_child(const std::string& name, Cpuset cpuset = Cpuset::own) const;
  // The same for a task, in only those hierarchies where it needs a cgroup of its own. In the
  // others its processes belong in the job's.
  Result<Tree> ensure_leaf(const std::string& name, Cpuset cpuset) const;

  // Removes the cgroup and all beneath it. EBUSY if a process is still there at `deadline`.
  Status remove(Duration deadline) const;

 private:
  Result<Tree> ensure_in(const std::string& name, Cpuset cpuset, bool only_where_needed) const;

  std::vector<Group> groups_;
};

}  // namespace pinfold::cgroup
