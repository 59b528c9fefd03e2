// Where the root is: as configured, as prepared, beneath the caller, or in a delegated scope.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/directory.h"
#include "base/text.h"
#include "cgroup/root.h"
#include "helper/process.h"
#include "helper/programs.h"

namespace pinfold::cgroup {
namespace {

using namespace std::chrono_literals;

constexpr const char* kPreparedRootFile = "/run/pinfold/cgroup-root";
constexpr const char* kRunSetup = "run pinfold-setup-cgroups as root, or set cgroup_root";
constexpr std::string_view kUsualMountPoint = "/sys/fs/cgroup";
constexpr std::string_view kSystemd = "name=systemd";

// The v1 hierarchies that we use, the best tracker first: one that can stop a job, and whose leaves
// hold no counters.
constexpr std::array<std::string_view, 10> kV1Controllers{
    "freezer", "cpuset",  "pids",   "cpuacct", "cpu",
    "devices", "hugetlb", "memory", "blkio",   kSystemd};

// The rest of `path` ("" or "/b/c"), if it is `top` or lies beneath it.
std::optional<std::string> beneath(std::string_view path, std::string_view top) {
  if (top == "/") top = "";
  if (path == "/") path = "";
  if (!path.starts_with(top) || (path.size() > top.size() && path[top.size()] != '/')) {
    return std::nullopt;
  }
  return std::string(path.substr(top.size()));
}

std::string normalized(std::string_view path) {
  std::string result;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty()) result += concat('/', part);
  }
  return result;
}

// A path under a mount point stands for the cgroup that appears there.
std::string as_cgroup(const std::string& path, const std::vector<proc::CgroupMount>& mounts) {
  for (auto mount = mounts.rbegin(); mount != mounts.rend(); ++mount) {
    if (const auto rest = beneath(path, mount->point)) return normalized(mount->root + *rest);
  }
  return beneath(path, kUsualMountPoint).value_or(path);
}

// `controller` is empty for v2.
std::optional<std::string> own_cgroup(std::string_view controller,
                                      const std::vector<proc::Membership>& own) {
  for (const auto& [controllers, path] : own) {
    const auto names = split(controllers, ',');
    if (std::ranges::find(names, controller) != names.end()) return path;
  }
  return std::nullopt;
}

std::optional<Hierarchy> reach(std::string_view controller, const std::string& cgroup,
                               const std::vector<proc::CgroupMount>& mounts) {
  for (const proc::CgroupMount& mount : mounts) {
    if (mount.read_only || !(controller.empty() ? mount.v2 : mount.has_option(controller)))
      continue;
    const auto rest = beneath(cgroup, mount.root);
    if (!rest) continue;
    Hierarchy hierarchy{mount.v2, mount.point + *rest, cgroup};
    for (const std::string& option : mount.options) {
      // Options that we do not use stay too: /proc/PID/cgroup may name one of them first.
      const bool flag = option == "rw" || option.starts_with("release_agent=");
      if (!mount.v2 && !flag) hierarchy.controllers.push_back(option);
      if (option == kLocalEvents || option == kHugePagesAreMemory) {
        hierarchy.options.push_back(option);
      }
    }
    return hierarchy;
  }
  return std::nullopt;
}

bool exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

bool only_v2(const std::vector<Hierarchy>& hierarchies) {
  return std::ranges::all_of(hierarchies,
                             [](const Hierarchy& h) { return h.v2 || h.has(kSystemd); });
}

Result<Root> make_root(Root::Origin origin, const std::string& path,
                       const std::vector<proc::CgroupMount>& mounts) {
  std::vector<proc::Membership> own;
  if (!path.starts_with('/')) own = TRY(proc::memberships(getpid()));
  Root root{origin, resolve(path, mounts, own)};
  // systemd's own hierarchy is ours to use only where it has delegated that path.
  std::erase_if(root.hierarchies,
                [](const Hierarchy& h) { return h.has(kSystemd) && !exists(h.directory); });
  if (!root.hierarchies.empty()) return root;
  return Error{concat("no writable cgroup mount reaches ", quote(path)), kRunSetup, ENOENT};
}

// Nothing, if it was never prepared, if its unit has stopped, or if it is not the caller's to use.
std::optional<Root> prepared_root(const std::vector<proc::CgroupMount>& mounts) {
  const std::string text = read_file(kPreparedRootFile).value_or("");
  const auto path = field(text, "path");
  if (!path) return std::nullopt;
  auto root = make_root(Root::Origin::prepared, std::string(*path), mounts);
  if (!root) return std::nullopt;
  const std::string& directory = root->hierarchies.front().directory;
  if (eaccess(directory.c_str(), W_OK) == 0) return std::move(*root);
  const bool can_remake = errno == ENOENT && geteuid() == 0 && !field(text, "unit");
  return can_remake ? std::move(root).or_unknown() : std::nullopt;
}

Result<Root> delegated_scope(const std::string& own, const std::vector<proc::CgroupMount>& mounts) {
  const std::string pid = std::to_string(getpid());
  const auto made = helper::call({helper::kToolsProgram, "delegate-scope", pid, own}, 60s);
  if (!made) return made.error().during("no cgroup is prepared for jobs").with_remedy(kRunSetup);
  const std::string scope = own_cgroup("", TRY(proc::memberships(getpid()))).value_or("");
  Root root = TRY(make_root(Root::Origin::scope, scope, mounts));
  // A v2 cgroup can hand controllers down only once it holds no process itself.
  TRY(TRY(Directory::open(root.hierarchies.front().directory)).ensure_child(kSupervisors, 0755));
  TRY(move_to_supervisors(root, getpid()));
  return root;
}

}  // namespace

std::vector<Hierarchy> resolve(const std::string& path,
                               const std::vector<proc::CgroupMount>& mounts,
                               const std::vector<proc::Membership>& own) {
  std::vector<Hierarchy> found;
  const auto add = [&](std::string_view controller) {
    if (std::ranges::any_of(found, [&](const Hierarchy& h) { return h.has(controller); })) return;
    std::string cgroup;
    if (path.starts_with('/')) {
      cgroup = as_cgroup(normalized(path), mounts);
    } else if (const auto start = own_cgroup(controller, own)) {
      cgroup = normalized(concat(*start, '/', path));
    }
    if (cgroup.empty()) return;
    if (auto hierarchy = reach(controller, cgroup, mounts)) found.push_back(std::move(*hierarchy));
  };
  add("");
  for (const std::string_view controller : kV1Controllers) add(controller);
  return found;
}

Result<Root> locate_root(const std::string& configured, Delegation delegation) {
  const auto mounts = TRY(proc::cgroup_mounts());
  if (!configured.empty()) return make_root(Root::Origin::configured, configured, mounts);
  if (auto prepared = prepared_root(mounts)) return std::move(*prepared);

  Root root = TRY(make_root(Root::Origin::caller, "pinfold", mounts));
  if (!only_v2(root.hierarchies)) return root;
  // The caller is in its cgroup, and on v2 only the topmost, which alone has no cgroup.type, may
  // both hold processes and hand controllers down.
  const Hierarchy& unified = root.hierarchies.front();
  const std::string own = parent_path(unified.directory);
  if (!exists(own + "/cgroup.type") && eaccess(own.c_str(), W_OK) == 0) return root;
  if (delegation == Delegation::allowed && exists("/run/systemd/system")) {
    return delegated_scope(parent_path(unified.cgroup), mounts);
  }
  return Error{concat("no cgroup is prepared for jobs, and ", own, " cannot give them controllers"),
               kRunSetup, ENOENT};
}

}  // namespace pinfold::cgroup
