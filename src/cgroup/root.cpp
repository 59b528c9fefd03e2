#include "cgroup/root.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/directory.h"
#include "base/json_object.h"
#include "base/text.h"

namespace pinfold::cgroup {
namespace {

// In the order of Root::Origin.
constexpr std::array<std::string_view, 4> kOrigins{"configured", "prepared", "caller", "scope"};

}  // namespace

bool Hierarchy::has(std::string_view controller) const {
  return std::ranges::find(controllers, controller) != controllers.end();
}

bool Hierarchy::has_only(std::string_view controller) const {
  return !v2 && controllers.size() == (has("noprefix") ? 2U : 1U) && has(controller);
}

bool Hierarchy::has_option(std::string_view option) const {
  return std::ranges::find(options, option) != options.end();
}

bool Hierarchy::is_meant_by(const proc::Membership& membership) const {
  const std::string& names = membership.controllers;
  return v2 ? names.empty() : has(split(names, ',').front());
}

void leave_out_devices(Root& root) {
  if (root.hierarchies.size() < 2) return;
  std::erase_if(root.hierarchies, [](const Hierarchy& h) { return h.has_only("devices"); });
}

void tidy_root(const Root& root) {
  if (root.origin != Root::Origin::caller) return;
  // The kernel refuses while a job is inside.
  for (const Hierarchy& hierarchy : root.hierarchies) {
    const auto remove = [&] { return rmdir(hierarchy.directory.c_str()) == 0; };
    if (!remove() && rmdir(concat(hierarchy.directory, '/', kReleased).c_str()) == 0) remove();
  }
}

std::vector<std::string> list_root(const Root& root) {
  if (root.hierarchies.empty()) return {};
  const auto directory = Directory::open(root.hierarchies.front().directory);
  if (!directory) return {};
  return directory->list_directories().value_or({});
}

std::optional<std::string> holder_of(const Root& root, pid_t pid) {
  if (root.hierarchies.empty()) return std::nullopt;
  const Hierarchy& tracker = root.hierarchies.front();
  const std::string prefix = tracker.cgroup + '/';
  for (const proc::Membership& membership : proc::memberships(pid).value_or({})) {
    const std::string_view path = membership.path;
    if (!tracker.is_meant_by(membership) || !path.starts_with(prefix)) continue;
    return std::string(split(path.substr(prefix.size()), '/').front());
  }
  return std::nullopt;
}

Status move_to_supervisors(const Root& root, pid_t pid) {
  if (root.origin == Root::Origin::caller) return {};
  for (const Hierarchy& hierarchy : root.hierarchies) {
    const auto supervisors = Directory::open(concat(hierarchy.directory, '/', kSupervisors));
    if (supervisors) TRY(supervisors->set("cgroup.procs", std::to_string(pid)));
  }
  return {};
}

void to_json(Json& json, const Root& root) {
  json["origin"] = kOrigins[static_cast<size_t>(root.origin)];
  Json& hierarchies = json["hierarchies"] = Json::array();
  for (const Hierarchy& hierarchy : root.hierarchies) {
    Json& entry = hierarchies.emplace_back(object_with_room(5));
    entry["v2"] = hierarchy.v2;
    entry["directory"] = hierarchy.directory;
    entry["cgroup"] = hierarchy.cgroup;
    entry["controllers"] = join(hierarchy.controllers, " ");
    if (!hierarchy.options.empty()) entry["options"] = hierarchy.options;
  }
}

void from_json(const Json& json, Root& root) {
  const auto* origin = std::ranges::find(kOrigins, json.at("origin").get<std::string>());
  if (origin != kOrigins.end()) root.origin = static_cast<Root::Origin>(origin - kOrigins.begin());
  for (const Json& entry : json.at("hierarchies")) {
    Hierarchy& hierarchy = root.hierarchies.emplace_back();
    entry.at("v2").get_to(hierarchy.v2);
    entry.at("directory").get_to(hierarchy.directory);
    entry.at("cgroup").get_to(hierarchy.cgroup);
    read_member(entry, "options", hierarchy.options);
    for (const auto name : words(entry.at("controllers").get_ref<const std::string&>())) {
      hierarchy.controllers.emplace_back(name);
    }
  }
}

}  // namespace pinfold::cgroup
