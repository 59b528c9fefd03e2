#include "execd_plugin/slurm/publish/publisher.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "execd_plugin/slurm/node_list.h"

namespace pinfold::slurm {
namespace {

using namespace std::chrono_literals;

constexpr size_t kJobsInBatch = 200;
constexpr Duration kShortestPause = 1s;
constexpr Duration kLongestPause = 10min;
// slurmctld keeps its news for slurmdbd while that is down, and sends them when it is back.
constexpr Duration kLongestWaitForRecord = 7 * 24h;
constexpr Duration kLongestWaitForReport = 30 * 24h;

Timestamp clock_now() {
  return std::chrono::system_clock::now();
}

// A job that has waited long is likely to wait longer.
Duration pause_after(Timestamp since) {
  return std::clamp<Duration>((clock_now() - since) / 4, kShortestPause, kLongestPause);
}

}  // namespace

// What is to become of the jobs, once the batch is committed.
struct Publisher::Batch {
  struct Outcome {
    std::vector<ReportPlace> kept;
    bool waits = false;  // for more than a late report
    bool is_running = false;
    std::optional<Timestamp> until;
  };

  bool is_caught_up = false;
  std::map<uint32_t, Outcome> outcomes;
  size_t written = 0;
};

struct Publisher::RunOfJob {
  std::vector<const Record*> records;  // one for each component
  accounting::Run reports;
  std::vector<ReportPlace> places;                     // of each report
  std::set<std::pair<uint64_t, std::string>> awaited;  // the job and node of the other reports
};

// The nth run of a heterogeneous job is the nth of each component.
std::vector<Publisher::RunOfJob> Publisher::sort_into_runs(const Components& components,
                                                           Batch& batch) const {
  std::vector<RunOfJob> runs;
  for (const std::span<const Record> records : components) {
    runs.resize(std::max(runs.size(), records.size()));
    const uint32_t number = records.front().job;
    for (size_t i = 0; i < records.size(); ++i) {
      runs[i].records.push_back(&records[i]);
      for (std::string& node : expand_nodes(records[i].nodes)) {
        runs[i].awaited.emplace(number, std::move(node));
      }
    }
    const auto job = backlog_.jobs.find(number);
    if (job == backlog_.jobs.end()) continue;
    Batch::Outcome& outcome = batch.outcomes[number];
    std::set<std::string> run_ids;
    for (const ReportPlace& place : job->second.reports) {
      Result<std::optional<report::Report>> report = inbox_.load(number, place);
      if (report && (!*report || !run_ids.insert((*report)->run_id).second)) continue;
      log::if_failed(report, concat("job ", number, " waits"));
      const Record* record = report ? record_of(**report, records) : nullptr;
      if (record == nullptr) {
        outcome.kept.push_back(place);
        outcome.waits = true;
        continue;
      }
      RunOfJob& run = runs[record - records.data()];
      if (run.awaited.erase({number, (*report)->node()}) == 0 && !record->was_resized) {
        log::warning(concat("job ", number, ": skipped a report from ", quote((*report)->node()),
                            ", which is not its node or has reported already"));
        continue;
      }
      run.reports.push_back(std::move(**report));
      run.places.push_back(place);
    }
  }
  return runs;
}

Status Publisher::publish_run(RunOfJob& run, Batch& batch) {
  const auto keep = [&](bool waits, std::optional<Timestamp> until = {}) {
    for (size_t i = 0; i < run.reports.size(); ++i) {
      Batch::Outcome& outcome = batch.outcomes[run.reports[i].id.job];
      outcome.kept.push_back(run.places[i]);
      outcome.waits = outcome.waits || waits;
      if (until) outcome.until = std::min(outcome.until.value_or(*until), *until);
    }
    return Status();
  };
  // The end of a job, when it arrives, overwrites the comment.
  if (!std::ranges::all_of(run.records, [](const Record* one) { return one->end.has_value(); })) {
    for (const report::Report& report : run.reports)
      batch.outcomes[report.id.job].is_running = true;
    return keep(true);
  }
  const bool is_complete = run.awaited.empty();
  if (!is_complete && !batch.is_caught_up) return keep(true, clock_now());
  const Timestamp end = *std::ranges::max(run.records, {}, &Record::end)->end;
  const Timestamp ready = end + std::max(settings_.delay, is_complete ? 0s : settings_.wait);
  if (clock_now() < ready) return keep(true, ready);

  const accounting::Whole whole = whole_by_records(run.reports, run.records);
  bool was_complete = true;
  for (const Record* record : run.records) {
    const std::string& before = record->admin_comment;
    was_complete = was_complete && !is_complete && nodes_published_in(before) >= whole.host_count;
    const Result<std::string> after = with_summary(before, run.reports, whole, settings_.format);
    log::if_failed(after, concat("job ", record->job, " gets no summary"));
    if (!after || *after == before) continue;
    if (!TRY(database_->set_comment(*record, *after))) return keep(true);
    ++batch.written;
  }
  return is_complete || was_complete ? Status() : keep(false);
}

Status Publisher::publish_job(const Components& components, Batch& batch) {
  for (RunOfJob& run : sort_into_runs(components, batch)) {
    if (!run.reports.empty()) TRY(publish_run(run, batch));
  }
  return {};
}

void Publisher::apply(Batch& batch) {
  written_ += batch.written;
  for (auto& [number, outcome] : batch.outcomes) {
    OpenJob& job = backlog_.jobs.at(number);
    if (job.since == Timestamp{}) job.since = clock_now();
    const bool gives_up =
        outcome.waits && !outcome.is_running && clock_now() - job.since > kLongestWaitForRecord;
    if (gives_up)
      log::warning(concat("job ", number, " gets no summary: slurmdbd has no such job"));
    if (outcome.kept.empty() || gives_up) {
      backlog_.jobs.erase(number);
      continue;
    }
    job.reports = std::move(outcome.kept);
    job.awaits_late_report = !outcome.waits;
    job.due = uptime() + (outcome.until ? *outcome.until - clock_now() : pause_after(job.since));
  }
}

Status Publisher::publish_batch(std::span<const uint32_t> jobs, bool is_caught_up) {
  std::vector<std::string> selectors;
  for (const uint32_t number : jobs) {
    // It may be gone with another component of its job.
    const auto job = backlog_.jobs.find(number);
    if (job != backlog_.jobs.end()) selectors.push_back(job->second.selector);
  }
  if (selectors.empty()) return {};
  if (!database_) database_.emplace("", settings_.cluster);
  const std::vector<Record> records = TRY(database_->records(selectors));

  std::map<uint32_t, uint32_t> whole_job_of;
  std::map<uint32_t, Components> components_of;
  for (auto first = records.begin(); first != records.end();) {
    const auto last = std::ranges::upper_bound(first, records.end(), first->job, {}, &Record::job);
    // An older record can be of another job, from before the numbers came round.
    const uint32_t whole_job = whole_job_of[first->job] = std::prev(last)->whole_job;
    components_of[whole_job].emplace_back(std::exchange(first, last), last);
  }

  Batch batch{.is_caught_up = is_caught_up};
  for (const uint32_t number : jobs) {
    const auto job = backlog_.jobs.find(number);
    if (job == backlog_.jobs.end() || batch.outcomes.contains(number)) continue;
    if (!whole_job_of.contains(number)) {
      batch.outcomes[number] = {.kept = job->second.reports, .waits = true};
    } else if (Status done = publish_job(components_of[whole_job_of[number]], batch); !done) {
      // If the fault lies with this job, the others get through without it.
      job->second.due = uptime() + kLongestPause / 10;
      return done;
    }
  }
  TRY(database_->commit());
  apply(batch);
  return {};
}

Result<size_t> Publisher::publish_due(bool is_caught_up) {
  std::erase_if(backlog_.jobs, [now = clock_now()](const auto& entry) {
    return entry.second.awaits_late_report && now - entry.second.since > kLongestWaitForReport;
  });
  std::vector<uint32_t> due;
  const Duration now = uptime();
  for (const auto& [number, job] : backlog_.jobs) {
    const bool lacks_unread_reports = !is_caught_up && job.reports.size() < job.host_count;
    if (!job.awaits_late_report && job.due <= now && !lacks_unread_reports) due.push_back(number);
  }
  for (size_t first = 0; first < due.size(); first += kJobsInBatch) {
    const size_t count = std::min(kJobsInBatch, due.size() - first);
    if (const Status done = publish_batch(std::span(due).subspan(first, count), is_caught_up);
        !done) {
      database_.reset();
      return done.error();
    }
  }
  return due.size();
}

}  // namespace pinfold::slurm
