// Visiting a cgroup and everything beneath it. A job may have made those, with any names and to any
// depth, and may remove them meanwhile: the walk holds one descriptor and skips what has vanished.
#pragma once

#include <functional>

#include "base/directory.h"
#include "base/result.h"

namespace pinfold::cgroup {

// ENOENT, ENODEV and ESRCH: the cgroup or process is gone, which in a teardown means done.
[[nodiscard]] bool vanished(const Error& error);
// Success, where `status` is only that.
Status unless_vanished(Status status);

// Of `cgroup`, or of its child `below`. Asking is cheaper than listing a cgroup's files.
[[nodiscard]] bool is_childless(const Directory& cgroup, const std::string& below = "");

enum class Order { parents_first, deepest_first };

using Visitor = std::function<Status(const Directory& cgroup)>;

// Visits `top` too.
Status walk(const Directory& top, Order order, const Visitor& visit);

// Removes every cgroup beneath `top`. EBUSY where a process is left.
Status remove_descendants(const Directory& top);

}  // namespace pinfold::cgroup
