#include "execd_plugin/slurm/publish/summary.h"

#include <set>

#include "base/log.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/node_list.h"
#include "execd_plugin/slurm/publish/jobstats.h"

namespace pinfold::slurm {

accounting::Whole whole_by_records(const accounting::Run& run,
                                   const std::vector<const Record*>& records) {
  using report::Reason;
  accounting::Whole whole = accounting::whole_of(run);
  std::set<std::pair<uint64_t, std::string_view>> reported;
  for (const report::Report& report : run) reported.emplace(report.id.job, report.node());
  whole.missing.clear();
  for (const Record* record : records) {
    for (std::string& node : expand_nodes(record->nodes)) {
      if (!reported.contains({record->job, node})) whole.missing.push_back({std::move(node)});
    }
    if (whole.outcome != Outcome::oom) {
      const bool has_cause = whole.outcome != Outcome::ok && whole.outcome != Outcome::failed;
      if (record->cancelled && record->job == record->whole_job && !has_cause)
        whole.outcome = Outcome::cancelled;
      if (record->timed_out) whole.outcome = Outcome::timeout;
      if (record->node_failed) whole.outcome = Outcome::lost;
    }
    if (whole.reason == Reason::oom) continue;
    if (record->timed_out) whole.reason = Reason::timeout;
    if (record->node_failed) whole.reason = Reason::lost;
  }
  whole.host_count = run.size() + whole.missing.size();
  return whole;
}

size_t nodes_published_in(const std::string& field) {
  const bool is_packed = field.starts_with(kJobstatsPrefix);
  return published_nodes(is_packed ? ours_in_jobstats_comment(field).value_or("") : ours_in(field))
      .value_or(0);
}

Result<std::string> with_summary(const std::string& field, const accounting::Run& run,
                                 const accounting::Whole& whole, SummaryFormat format) {
  const size_t published = nodes_published_in(field);
  if (published > run.size() || (published == run.size() && !whole.missing.empty())) return field;
  const std::string ours = compact(run, whole);
  if (field.starts_with(kJobstatsPrefix)) {
    const std::optional<std::string> before = ours_in_jobstats_comment(field);
    if (!before || (before->empty() && format != SummaryFormat::jobstats)) return field;
    return jobstats_comment(run, whole, ours);
  }
  // jobstats' format takes the whole field, and the site's own words must stay.
  if (format == SummaryFormat::jobstats && holds_only_ours(field)) {
    Result<std::string> packed = jobstats_comment(run, whole, ours);
    if (packed) return packed;
    log::if_failed(packed, concat("job ", whole.leader->id.job, " gets Pinfold's own summary"));
  }
  return put_beside(field, ours);
}

}  // namespace pinfold::slurm
