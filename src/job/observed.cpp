#include "job/observed.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "cgroup/foreign.h"
#include "cgroup/limits.h"
#include "cgroup/members.h"
#include "cgroup/waiting.h"
#include "proc/timed_read.h"

namespace pinfold::job {

Status observe(Job& job) {
  const cgroup::Foreign& foreign = job.record().observed.value();
  job.tree = TRY(cgroup::Tree::open(foreign.parent, foreign.name));
  if (!job.tree.exists()) return Error{concat("its cgroup ", foreign.name, " is gone"), "", ENOENT};
  TRY(cgroup::pin(job.tree));
  const Grant& grant = job.record().grant;
  const Grant in_force = cgroup::read_grant(job.tree);
  if (!grant.floats && (in_force.cpus.empty() || !grant.cpus.contains(in_force.cpus))) {
    job.progress().unenforced.emplace_back("cpus");
  }
  if (grant.memory && !in_force.memory) job.progress().unenforced.emplace_back("memory");
  return {};
}

Status check_is_ours(const Job& job) {
  if (!job.record().observed) return {};
  return Error{concat("job ", job.record().id, " is in its scheduler's cgroups"),
               "use the scheduler's own command", EPERM};
}

Status add_keeper(Job& job, const Lock& /*lock*/, pid_t pid) {
  const proc::Identity keeper = TRY(proc::identify(pid));
  std::erase_if(job.progress().keepers, [&](const proc::Identity& known) {
    return known == keeper || !proc::may_be_alive(known);
  });
  job.progress().keepers.push_back(keeper);
  return {};
}

std::vector<pid_t> keepers(const Job& job) {
  std::vector<pid_t> pids;
  for (const proc::Identity& keeper : job.progress().keepers) {
    if (job.of_this_boot() && proc::may_be_alive(keeper)) pids.push_back(keeper.pid);
  }
  return pids;
}

void await_keepers(const Job& job) {
  const auto have_left = [&] {
    const std::vector<pid_t> alive = keepers(job);
    return alive.empty() || std::ranges::none_of(job.tree.groups(), [&](const auto& group) {
             const std::vector<pid_t> inside = cgroup::processes(group.directory).value_or({});
             return std::ranges::find_first_of(inside, alive) != inside.end();
           });
  };
  static_cast<void>(cgroup::back_off_until(have_left, uptime() + job.host->config().kill_timeout));
}

}  // namespace pinfold::job
