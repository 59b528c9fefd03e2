#include "job/oom_notice.h"

#include <utility>

#include "job/compose.h"
#include "job/user_notice.h"
#include "report/summary.h"

namespace pinfold::job {

void OomNotice::look(const Job& job, const sample::Members& members, uint64_t kills) {
  const std::optional<uid_t> user = job.record().uid;
  if (!user || job.record().grant.is_watched()) return;
  if (kills <= std::exchange(kills_seen_, kills)) return;
  const std::set<unsigned> terminals = terminals_of(members.pids());
  if (terminals.empty()) return;
  write_to_terminals(terminals, *user, report::oom_kills(compose_report(job, {})));
}

}  // namespace pinfold::job
