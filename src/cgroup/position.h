// Where a process is, compared with the job that it should be in.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cgroup/tree.h"
#include "proc/process.h"

namespace pinfold::cgroup {

// Stands for the v2 hierarchy among the names of controllers.
inline constexpr const char* kUnified = "unified";

struct Position {
  std::string leaf;               // in the first hierarchy where it is in one of the job's
  std::set<std::string> outside;  // the controllers under which it is not in the job
};

// `name` is that of the job's cgroup, and `memberships` are the process's.
[[nodiscard]] Position position_in(const Tree& job, const std::string& name,
                                   const std::vector<proc::Membership>& memberships);

}  // namespace pinfold::cgroup
