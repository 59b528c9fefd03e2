#include "execd_plugin/slurm/helper/footer.h"

#include <algorithm>

#include "execd_plugin/slurm/helper/facts.h"
#include "report/footer.h"

namespace pinfold::slurm {
namespace {

// Unset if slurmctld is silent.
std::optional<JobFacts> facts_at_end(const Directory& notes, const Note& note, const Event& event,
                                     Reply& reply) {
  if (event.comments()) {
    const auto last = load_answer(notes, event.job);
    return last ? std::optional(last->facts) : std::nullopt;
  }
  const auto facts = Master(note.slurm_conf).job(event.job);
  // The epilog then need not ask.
  reply.log(facts ? save_answer(notes, event.job, {*facts, uptime()}) : facts.error());
  return facts ? std::optional(*facts) : std::nullopt;
}

// As the epilog will.
void complete_report(const JobFacts& facts, Description description, report::Report& report) {
  add_facts(facts, description);
  add_request(facts, report.grant.cpus.size(), description);
  report.origin = description.origin;
  report.requested = description.requested;
  if (!description.suspension_is_unknown) {
    report.suspended = std::min<std::optional<Duration>>(description.suspended, report.wall_time);
  }
  if (report.first_cause || report.usage.oom_kills > 0U) return;
  report.first_cause = report::outcome_of(cause_of(facts));
}

}  // namespace

void add_footer(const Directory& notes, const Note& note, const Event& event, const job::Run& run,
                Reply& reply) {
  report::Report report = run.report_so_far();
  const std::optional<JobFacts> facts = facts_at_end(notes, note, event, reply);
  if (facts) complete_report(*facts, run.description(), report);
  // Only slurmctld knows whether the job was cut short, and what its user asked for.
  std::ranges::move(report::footer(report, facts.has_value()), std::back_inserter(reply.for_user));
}

}  // namespace pinfold::slurm
