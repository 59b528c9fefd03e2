#include "cgroup/walk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <vector>

namespace pinfold::cgroup {
namespace {

struct Steps {
  // Returns whether to go into the child `name`.
  std::function<bool(const Directory& parent, const std::string& name)> wanted = {};
  Visitor enter = {};
  Visitor leave = {};
  std::function<Status(const Directory& parent, const std::string& name)> left = {};
};

Status traverse(const Directory& top, const Steps& steps) {
  Directory below;                                // where we are, unless that is `top`
  std::vector<std::vector<std::string>> pending;  // by level, the children that are left to see
  const auto here = [&]() -> const Directory& { return pending.size() > 1 ? below : top; };
  const auto arrive = [&]() -> Status {
    pending.emplace_back();
    if (steps.enter) TRY(steps.enter(here()));
    if (!is_childless(here())) pending.back() = TRY(here().list_directories());
    return {};
  };

  TRY(unless_vanished(arrive()));
  while (true) {
    if (pending.back().empty()) {
      if (steps.leave) TRY(unless_vanished(steps.leave(here())));
      if (pending.size() == 1) return {};
      pending.pop_back();
      if (pending.size() > 1) below = TRY(below.parent());
      if (steps.left) TRY(steps.left(here(), pending.back().back()));
      pending.back().pop_back();
      continue;
    }
    const std::string& name = pending.back().back();
    if (steps.wanted && !steps.wanted(here(), name)) {
      pending.back().pop_back();
      continue;
    }
    if (auto child = here().child(name)) {
      below = std::move(*child);
      TRY(unless_vanished(arrive()));
    } else if (vanished(child.error())) {
      pending.back().pop_back();
    } else {
      return child.error();
    }
  }
}

}  // namespace

bool vanished(const Error& error) {
  return error.code == ENOENT || error.code == ENODEV || error.code == ESRCH;
}

Status unless_vanished(Status status) {
  if (!status && vanished(status.error())) return {};
  return status;
}

// A cgroup has two links, and one more for each child.
bool is_childless(const Directory& cgroup, const std::string& below) {
  struct stat status {};
  return fstatat(cgroup.fd(), below.c_str(), &status, AT_EMPTY_PATH) == 0 && status.st_nlink == 2;
}

Status walk(const Directory& top, Order order, const Visitor& visit) {
  return traverse(top,
                  order == Order::parents_first ? Steps{.enter = visit} : Steps{.leave = visit});
}

Status remove_descendants(const Directory& top) {
  // Most cgroups have no children, so removing is tried before looking inside.
  return traverse(top,
                  {.wanted = [](const Directory& parent,
                                const std::string& name) { return !parent.remove_directory(name); },
                   .left = [](const Directory& parent,
                              const std::string& name) { return parent.remove_directory(name); }});
}

}  // namespace pinfold::cgroup
