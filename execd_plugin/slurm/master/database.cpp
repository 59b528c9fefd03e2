#include "execd_plugin/slurm/master/database.h"

#include <algorithm>
#include <tuple>

#include "execd_plugin/slurm/master/master.h"
#include "report/moments.h"

namespace pinfold::slurm {
namespace {

using namespace std::chrono_literals;

// MUNGE refuses a node whose clock is further off.
constexpr Duration kLargestClockError = 5min;

Record to_record(const RpcWords& words, Timestamp start) {
  const uint32_t job = number_in(words, "record").value_or(0);
  const uint32_t het_job = number_in(words, "het_job").value_or(0);
  const std::string outcome = text_in(words, "outcome");
  return {.job = job,
          .selector = array_task_in(words).value_or(concat(job)),
          .whole_job = het_job > 0 ? het_job : job,
          .uid = number_in(words, "uid"),
          .start = start,
          .end = time_in(words, "end"),
          .state = text_in(words, "state"),
          .timed_out = outcome == "timeout",
          .cancelled = outcome == "cancelled",
          .node_failed = outcome == "node_failed",
          .was_resized = outcome == "resized",
          .nodes = text_in(words, "nodes"),
          .admin_comment = text_in(words, "admin_comment")};
}

// Slurm begins a new record when a job changes its size. The last one then stands for the run.
std::vector<Record> join_resized(std::vector<Record> records) {
  std::vector<Record> runs;
  bool goes_on = false;
  for (Record& record : records) {
    const bool continues = goes_on && runs.back().job == record.job;
    goes_on = record.was_resized;
    if (goes_on) record.end.reset();
    if (!continues) {
      runs.push_back(std::move(record));
      continue;
    }
    record.start = runs.back().start;
    record.was_resized = true;
    runs.back() = std::move(record);
  }
  return runs;
}

}  // namespace

std::string selector_of(uint64_t job, std::string_view shown_id) {
  // Any other task's own number will do, and cannot have been made up by the job's user.
  const std::string array = concat(job, '_');
  const bool has_arrays_number =
      shown_id.starts_with(array) && parse_integer<uint32_t>(shown_id.substr(array.size()));
  return has_arrays_number ? std::string(shown_id) : concat(job);
}

static const Record* record_at(std::string_view moment, const report::Report& report,
                               std::span<const Record> records) {
  const auto started = accounting::parse_timestamp(moment);
  if (!started) return nullptr;
  // Slurm's times are cut to whole seconds.
  const auto distance = [&](const Record& record) -> Duration {
    const Timestamp end = record.end ? *record.end + 1s : *started;
    return std::max({record.start - *started, *started - end, Duration{}});
  };
  const Record* best = nullptr;
  for (const Record& record : records) {
    if (record.uid != report.uid || distance(record) > kLargestClockError) continue;
    if (best == nullptr || distance(record) < distance(*best)) best = &record;
  }
  const bool has_later_run = report.origin && report.origin->attempt > records.size();
  if (best != nullptr && has_later_run && *started > best->start && distance(*best) > Duration{}) {
    return nullptr;
  }
  return best;
}

const Record* record_of(const report::Report& report, std::span<const Record> records) {
  const Record* record = record_at(report.started.value_or(""), report, records);
  // A node that only follows can have its start from the job's user.
  const bool may_have_wrong_start =
      report.wall_time && report.origin && report.origin->leads == false;
  return record == nullptr && may_have_wrong_start ? record_at(report.ended, report, records)
                                                   : record;
}

Result<std::vector<Record>> Database::records(const std::vector<std::string>& selectors) const {
  const RpcWords request{
      {"call", "load-records"}, {"cluster", cluster_}, {"jobs", join(selectors, ",")}};
  std::vector<Record> records;
  for (const RpcWords& words : TRY(rpc_.list("read jobs from slurmdbd", request))) {
    if (const auto start = time_in(words, "start")) records.push_back(to_record(words, *start));
  }
  std::ranges::sort(records, {}, [](const Record& record) {
    return std::tuple(record.job, record.start, !record.was_resized);
  });
  return join_resized(std::move(records));
}

Result<bool> Database::set_comment(const Record& record, const std::string& text) const {
  const time_t end = std::chrono::system_clock::to_time_t(record.end.value_or(record.start));
  const RpcWords answer = TRY(
      rpc_.call(concat("set the AdminComment of job ", record.job), {{"call", "set-record-comment"},
                                                                     {"cluster", cluster_},
                                                                     {"jobs", record.selector},
                                                                     {"state", record.state},
                                                                     {"end", concat(end)},
                                                                     {"text", text}}));
  return number_in(answer, "changed") > 0U;
}

Status Database::commit() const {
  TRY(rpc_.call("store the summaries in slurmdbd", {{"call", "commit"}}));
  return {};
}

Result<std::string> cluster_name() {
  const RpcWords settings = TRY(Rpc("").call("read slurm.conf", {{"call", "load-settings"}}));
  if (settings.contains("cluster")) return text_in(settings, "cluster");
  return Error{"cannot tell the cluster's name from slurm.conf", "give it with --cluster"};
}

}  // namespace pinfold::slurm
