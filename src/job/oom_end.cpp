#include "job/oom_end.h"

#include <csignal>

#include "job/compose.h"
#include "job/enclosure/enclosure.h"

namespace pinfold::job {

bool must_end_for_oom(const Job& job) {
  const Grant& grant = job.record().grant;
  return grant.oom_kills == OomKills::job && !grant.is_watched() &&
         !job.progress().oom_end_is_done && usage_so_far(job).oom_kills > 0U;
}

Status end_for_oom(Job& job, const Lock& /*lock*/) {
  if (!must_end_for_oom(job)) return {};
  // A full disk must not keep a job alive.
  job.progress().ended_by_oom = true;
  job.log_failure(job.save(), "cannot note that an OOM kill has ended it");
  TRY(enclosure_of(job.record()).signal_tasks(job, SIGKILL));
  job.progress().oom_end_is_done = true;
  return job.save();
}

}  // namespace pinfold::job
