#include "cgroup/cpuset.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "cgroup/members.h"
#include "cgroup/walk.h"

namespace pinfold::cgroup {
namespace {

constexpr int kMostRebinds = 8;

std::string setting(const Hierarchy& hierarchy, std::string_view name) {
  return concat(hierarchy.has("noprefix") ? "" : "cpuset.", name);
}

// What a v1 child gets when its job goes from `before` to `after`.
template <typename Set>
Set follow(const Set& child, const Set& before, const Set& after) {
  const Set kept = child & after;
  return child == before || kept.empty() ? after : kept;
}

Status write_change(const Hierarchy& hierarchy, const Directory& cgroup, const Binding& from,
                    const Binding& to) {
  if (to.cpus.empty() || to.mems.empty()) return write_cpuset(hierarchy, cgroup, to);
  if (to.cpus != from.cpus) TRY(cgroup.set(setting(hierarchy, "cpus"), to.cpus.list()));
  return to.mems == from.mems ? Status() : cgroup.set(setting(hierarchy, "mems"), to.mems.list());
}

// A v1 child must stay within its parent at every step: all grow first, parents ahead, and then all
// shrink, children ahead. Sets `emptied` if hotplug had left one with nothing.
Status rebind_v1(const Group& job, const Binding& wanted,
                 const std::map<std::string, CpuSet>& narrower, bool& emptied) {
  const Hierarchy& hierarchy = job.hierarchy;
  const Binding before = TRY(read_cpuset(hierarchy, job.directory));
  std::map<std::string, Binding> targets;  // by path
  std::map<std::string, Binding> grown;
  TRY(walk(job.directory, Order::parents_first, [&](const Directory& cgroup) -> Status {
    const Binding present = TRY(read_cpuset(hierarchy, cgroup));
    emptied |= present.cpus.empty() || present.mems.empty();
    Binding target = wanted;
    if (const auto parent = targets.find(parent_path(cgroup.path())); parent != targets.end()) {
      const auto own = narrower.find(cgroup.path().substr(job.directory.path().size() + 1));
      const Binding& room = parent->second;
      target.cpus = follow(own == narrower.end() ? present.cpus : own->second,
                           own == narrower.end() ? before.cpus : CpuSet(), room.cpus);
      target.mems = follow(present.mems, before.mems, room.mems);
    }
    targets[cgroup.path()] = target;
    grown[cgroup.path()] = {present.cpus | target.cpus, present.mems | target.mems};
    return write_change(hierarchy, cgroup, present, grown[cgroup.path()]);
  }));
  return walk(job.directory, Order::deepest_first, [&](const Directory& cgroup) {
    const auto target = targets.find(cgroup.path());
    if (target == targets.end()) return Status();
    return write_change(hierarchy, cgroup, grown[cgroup.path()], target->second);
  });
}

// When a v1 cpuset loses its last CPU, the kernel moves its processes to an ancestor.
Status bring_back(const Tree& job, const Group& cpuset) {
  const Directory& tracker = job.tracker().directory;
  if (&tracker == &cpuset.directory) return {};
  for (const std::string& name : TRY(tracker.list_directories())) {
    const auto leaf = tracker.child(name);
    if (!leaf) continue;
    const auto own = cpuset.directory.child(name);
    const Directory& home = own ? *own : cpuset.directory;
    const std::vector<pid_t> present = TRY(processes(home));
    for (const pid_t pid : TRY(processes(*leaf))) {
      if (std::binary_search(present.begin(), present.end(), pid)) continue;
      TRY(unless_vanished(home.set("cgroup.procs", std::to_string(pid))));
    }
  }
  return {};
}

}  // namespace

std::string file_in_force(const Hierarchy& hierarchy, std::string_view name) {
  return hierarchy.v2 ? concat("cpuset.", name, ".effective")
                      : setting(hierarchy, concat("effective_", name));
}

Result<Binding> read_cpuset(const Hierarchy& hierarchy, const Directory& cgroup) {
  const std::string cpus = TRY(cgroup.read(file_in_force(hierarchy, "cpus")));
  const std::string mems = TRY(cgroup.read(file_in_force(hierarchy, "mems")));
  Binding binding;
  binding.cpus = TRY(CpuSet::parse(cpus));
  binding.mems = TRY(NodeSet::parse(mems));
  return binding;
}

Status write_cpuset(const Hierarchy& hierarchy, const Directory& cgroup, const Binding& binding) {
  if (binding.cpus.empty() || binding.mems.empty()) {
    return Error{concat(cgroup.path(), " would have no CPU or no memory node"),
                 "bring the job's CPUs online", ENOSPC};
  }
  TRY(cgroup.set(setting(hierarchy, "cpus"), binding.cpus.list()));
  return cgroup.set(setting(hierarchy, "mems"), binding.mems.list());
}

std::optional<Binding> binding_of(const Root& root) {
  for (const Hierarchy& hierarchy : root.hierarchies) {
    if (!hierarchy.v2 && !hierarchy.has("cpuset")) continue;
    // A root that is yet to be made will get its parent's.
    auto directory = Directory::open(hierarchy.directory);
    if (!directory) directory = Directory::open(parent_path(hierarchy.directory));
    if (!directory) continue;
    if (auto binding = read_cpuset(hierarchy, *directory)) return std::move(*binding);
  }
  return std::nullopt;
}

std::optional<Binding> binding_of(const Tree& tree) {
  const Group* cpuset = tree.with("cpuset");
  if (cpuset == nullptr) return std::nullopt;
  return read_cpuset(cpuset->hierarchy, cpuset->directory).or_unknown();
}

Status bind_leaf(const Tree& job, const Tree& leaf, const CpuSet& cpus) {
  const Group* parent = job.with("cpuset");
  const Group* child = leaf.with("cpuset");
  if (parent == nullptr || child == nullptr) return {};
  if (parent->v2()) TRY(parent->directory.set("cgroup.subtree_control", "+cpuset"));
  TRY(child->directory.set(setting(child->hierarchy, "cpus"), cpus.list()));
  const CpuSet got = TRY(read_cpuset(child->hierarchy, child->directory)).cpus;
  if (got == cpus) return {};
  return Error{concat(child->directory.path(), " got CPUs ", got, " in place of ", cpus),
               "choose CPUs that are online", EINVAL};
}

Status rebind(const Tree& job, Binding wanted, const std::map<std::string, CpuSet>& narrower) {
  const Group* cpuset = job.with("cpuset");
  if (cpuset == nullptr) return {};
  const Binding room = TRY(read_cpuset(cpuset->hierarchy, TRY(cpuset->directory.parent())));
  wanted = {follow(wanted.cpus, {}, room.cpus), follow(wanted.mems, {}, room.mems)};
  // v2 fits children to their parent by itself.
  if (cpuset->v2()) return write_cpuset(cpuset->hierarchy, cpuset->directory, wanted);
  bool emptied = false;
  Status moved = rebind_v1(*cpuset, wanted, narrower, emptied);
  // A leaf that is made meanwhile is born with the wider set, and keeps its parent from shrinking.
  for (int tries = 1; !moved && moved.error().code == EBUSY && tries < kMostRebinds; ++tries) {
    moved = rebind_v1(*cpuset, wanted, narrower, emptied);
  }
  return moved && emptied ? bring_back(job, *cpuset) : moved;
}

std::optional<CpuWriter> CpuWriter::open(const Hierarchy& cpuset, const CpuSet& before,
                                         const CpuSet& cpus) {
  auto root = Directory::open(cpuset.directory);
  if (!root) return std::nullopt;
  // The processes of a v1 job that has lost all its CPUs are in the root, and need bringing back.
  if (!cpuset.v2 && !root->read("tasks").value_or("").empty()) return std::nullopt;
  const std::string room = root->read(file_in_force(cpuset, "cpus")).value_or("");
  const CpuSet given = follow(cpus, {}, CpuSet::parse(room).value_or({}));
  if (given.empty()) return std::nullopt;
  CpuWriter writer;
  writer.root_ = std::move(*root);
  // v1 refuses to shrink a cpuset past its children, but lets it grow without them.
  writer.needs_no_children_ = !cpuset.v2 && !before.contains(given);
  writer.file_ = '/' + setting(cpuset, "cpus");
  writer.list_ = given.list();
  return writer;
}

bool CpuWriter::write_to(const std::string& job) const {
  return (!needs_no_children_ || is_childless(root_, job)) && root_.set(job + file_, list_);
}

Status restore_binding(const Tree& job, const Binding& granted,
                       const std::map<std::string, CpuSet>& narrower) {
  const Group* cpuset = job.with("cpuset");
  return cpuset == nullptr || cpuset->v2() ? Status() : rebind(job, granted, narrower);
}

}  // namespace pinfold::cgroup
