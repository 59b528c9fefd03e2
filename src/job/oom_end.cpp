#include "job/oom_end.h"

#include <csignal>

#include "job/compose.h"
#include "job/enclosure/enclosure.h"

namespace pinfold::job {
namespace {

bool must_end_for_oom(const Job& job) {
  return may_end_for_oom(job) && usage_so_far(job).oom_kills > 0U;
}

Status kill_rest_after_oom(Job& job, bool has_lock) {
  if (!must_end_for_oom(job)) return {};
  job.progress().ended_by_oom = true;
  job.log_failure(job.save_at_once(has_lock), "cannot note that an OOM kill has ended it");
  TRY(enclosure_of(job.record()).signal_tasks(job, SIGKILL));
  job.progress().oom_end_is_done = true;
  return job.save_at_once(has_lock);
}

}  // namespace

bool may_end_for_oom(const Job& job) {
  const Grant& grant = job.record().grant;
  return grant.oom_kills == OomKills::job && !grant.is_watched() && !job.progress().oom_end_is_done;
}

Status end_for_oom(Job& job, const Lock& /*lock*/) {
  return kill_rest_after_oom(job, true);
}

Status end_for_oom(Job& job) {
  if (!must_end_for_oom(job)) return {};
  const std::optional<Lock> lock = TRY(job.lock_running_if_free());
  return kill_rest_after_oom(job, lock.has_value());
}

}  // namespace pinfold::job
