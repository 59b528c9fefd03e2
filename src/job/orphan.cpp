#include "job/orphan.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "proc/timed_read.h"

namespace pinfold::job {
namespace {

// Whether the scheduler has taken the job away from tasks whose supervisors are still at work.
bool was_taken_away(const Job& job) {
  const ledger::Tasks& tasks = job.progress().tasks;
  const auto is_alive = [](const std::string& name) {
    const auto pid = parse_integer<pid_t>(name);
    return pid && proc::identify_holder(*pid);
  };
  return job.record().owner.removal_kills && job.of_this_boot() &&
         job.progress().stage == Stage::running && !tasks.names.empty() &&
         std::ranges::all_of(tasks.names, is_alive);
}

}  // namespace

bool is_orphaned(const Job& job) {
  if (!job.of_this_boot()) return true;
  const auto& process = job.record().owner.process;
  return (process && !proc::may_be_alive(*process)) || is_given_up(job);
}

bool is_given_up(const Job& job) {
  const std::string& path = job.record().owner.path;
  struct stat status {};
  return !path.empty() && lstat(path.c_str(), &status) != 0 && errno == ENOENT;
}

Cause note_orphaned(Job& job) {
  if (!was_taken_away(job)) return cause_of_orphan(job.record().owner);
  job.progress().killed = true;
  return Cause::none;
}

Ending finish_orphan(Job& job, Lock lock, report::SpoolSearch* search) {
  return finish(job, std::move(lock), note_orphaned(job), search);
}

Cause cause_of_orphan(const Owner& owner) {
  return owner.process ? Cause::lost : Cause::given_up;
}

}  // namespace pinfold::job
