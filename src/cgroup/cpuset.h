// Which CPUs and memory nodes a cgroup may use.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/directory.h"
#include "base/id_set.h"
#include "base/result.h"
#include "cgroup/root.h"
#include "cgroup/tree.h"

namespace pinfold::cgroup {

struct Binding {
  CpuSet cpus;
  NodeSet mems;

  friend bool operator==(const Binding&, const Binding&) = default;
};

// The file that shows the "cpus" or the "mems" in force.
[[nodiscard]] std::string file_in_force(const Hierarchy& hierarchy, std::string_view name);
// What the kernel has in force, which leaves out what is offline or beyond the parent's reach.
Result<Binding> read_cpuset(const Hierarchy& hierarchy, const Directory& cgroup);
// Refuses an empty set, which v2 would read as "all".
Status write_cpuset(const Hierarchy& hierarchy, const Directory& cgroup, const Binding& binding);

// The same for a root or a job. Unknown where there is no cpuset controller.
[[nodiscard]] std::optional<Binding> binding_of(const Root& root);
[[nodiscard]] std::optional<Binding> binding_of(const Tree& tree);

// Narrows a leaf of `job` to `cpus`.
Status bind_leaf(const Tree& job, const Tree& leaf, const CpuSet& cpus);

// Moves a running job to as much of `wanted` as its root has. The leaves named in `narrower` keep
// to their own CPUs, as far as the job still has them.
Status rebind(const Tree& job, Binding wanted, const std::map<std::string, CpuSet>& narrower = {});

// Gives many jobs of one root the same CPUs, with one write for each. Their nodes stay.
class CpuWriter {
 public:
  // `cpuset` is the root's hierarchy with that controller. Jobs get as much of `cpus` as it has.
  // They have `before` now. Nothing, if any of them may need rebind().
  static std::optional<CpuWriter> open(const Hierarchy& cpuset, const CpuSet& before,
                                       const CpuSet& cpus);
  // False if the job needs rebind(), as it does on v1 if it has leaves.
  [[nodiscard]] bool write_to(const std::string& job) const;

 private:
  Directory root_;
  bool needs_no_children_ = false;
  std::string file_;
  std::string list_;
};

// rebind() after hotplug, for a job that is to keep `granted`. v2 remembers it unaided.
Status restore_binding(const Tree& job, const Binding& granted,
                       const std::map<std::string, CpuSet>& narrower);

}  // namespace pinfold::cgroup
