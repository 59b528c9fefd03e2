#include "report/read/runs.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

#include "report/moments.h"

namespace pinfold::accounting {
namespace {

using report::Reason;
using report::Report;

// How long after one host of a job another may start, where nothing else tells.
constexpr Duration kLatestStart = std::chrono::minutes(2);

Timestamp start_of(const Report& report) {
  return parse_timestamp(report.started.value_or(report.ended)).value_or(Timestamp{});
}

// A lost job's `ended` is when the loss was found, by when it may have run again elsewhere.
Timestamp last_seen(const Report& report) {
  if (report.reason == Reason::lost) return start_of(report) + kLatestStart;
  return parse_timestamp(report.ended).value_or(Timestamp{});
}

auto sort_key(const Report& report) {
  return std::tuple<JobId, const std::string&, const std::string&>(
      whole_id(report), report.started ? *report.started : report.ended, report.host);
}

template <typename Test>
bool any_pair(const Run& one, const Run& other, Test test) {
  return std::ranges::any_of(one, [&](const Report& first) {
    return std::ranges::any_of(other, [&](const Report& second) { return test(first, second); });
  });
}

template <typename T>
bool known_to_differ(const std::optional<T>& one, const std::optional<T>& other) {
  return one && other && *one != *other;
}

bool are_different_jobs(const Report& one, const Report& other) {
  if (whole_id(one) != whole_id(other) || one.user != other.user) return true;
  if (is_local(one) || is_local(other)) return true;
  if (!one.origin || !other.origin) return false;
  // A Slurm node that was told little has the job's number for an id.
  const auto knows_id = [](const Origin& origin) {
    return origin.attempt && origin.leads != false;
  };
  return one.origin->scheduler != other.origin->scheduler ||
         (knows_id(*one.origin) && knows_id(*other.origin) && one.origin->id != other.origin->id) ||
         known_to_differ(one.origin->cluster, other.origin->cluster);
}

std::optional<unsigned> attempt_of(const Report& report) {
  return report.origin ? report.origin->attempt : std::nullopt;
}

bool are_same_attempt(const Report& one, const Report& other) {
  return attempt_of(one) && attempt_of(one) == attempt_of(other);
}

bool overlap_in_time(const Report& earlier, const Report& later) {
  return earlier.run_id == later.run_id || start_of(later) < last_seen(earlier);
}

// Whether nothing that is known of the two rules out that they are parts of one run.
bool can_join(const Run& one, const Run& other) {
  // Each component of a heterogeneous job counts its own hosts, and two can share one.
  std::map<JobId, size_t> hosts;
  for (const Run* run : {&one, &other}) {
    for (const Report& report : *run) ++hosts[report.id];
  }
  const auto allows_fewer_hosts = [&](const Report& report) {
    return report.origin && report.origin->host_count &&
           report.origin->host_count < hosts[report.id];
  };
  return !any_pair(one, other, [&](const Report& first, const Report& second) {
    return are_different_jobs(first, second) ||
           (first.host == second.host && first.id == second.id) ||
           known_to_differ(attempt_of(first), attempt_of(second)) || allows_fewer_hosts(first) ||
           allows_fewer_hosts(second);
  });
}

// Adds each part to the latest run that can take it, and that has a report which `matches` one of
// its own. Two jobs with one id can overlap, so that need not be the last run.
template <typename Test>
std::vector<Run> join_where(std::vector<Run> parts, Test matches) {
  std::vector<Run> runs;
  for (Run& part : parts) {
    const auto run = std::find_if(runs.rbegin(), runs.rend(), [&](const Run& earlier) {
      return can_join(earlier, part) && any_pair(earlier, part, matches);
    });
    if (run == runs.rend()) {
      runs.push_back(std::move(part));
    } else {
      std::ranges::move(part, std::back_inserter(*run));
    }
  }
  return runs;
}

// A job makes each attempt once, so a repeated attempt shows that the scheduler has reused the id.
bool are_runs_of_one_job(const Run& one, const Run& other) {
  return !any_pair(one, other, are_different_jobs) && !any_pair(one, other, are_same_attempt);
}

}  // namespace

bool is_local(const Report& report) {
  return report.origin && report.origin->scheduler == kLocalScheduler;
}

JobId whole_id(const Report& report) {
  const auto whole = report.origin ? whole_job_of(report.origin->id) : std::nullopt;
  return {whole.value_or(report.id.job), report.id.task};
}

std::vector<Run> join_runs(std::vector<Report> reports) {
  std::ranges::sort(reports, {}, sort_key);
  std::vector<Run> runs;
  for (Report& report : reports) runs.emplace_back().push_back(std::move(report));
  // By time first: when an id is reused, the attempt matches the earlier job too.
  runs = join_where(join_where(std::move(runs), overlap_in_time), are_same_attempt);
  for (Run& run : runs) std::ranges::sort(run, {}, sort_key);
  return runs;
}

std::vector<RunNumber> number_runs(const std::vector<Run>& runs) {
  std::vector<std::vector<size_t>> jobs;  // the indexes of each job's runs
  for (size_t index = 0; index < runs.size(); ++index) {
    const auto job = std::find_if(jobs.rbegin(), jobs.rend(), [&](const auto& earlier_runs) {
      return std::ranges::all_of(earlier_runs, [&](size_t earlier) {
        return are_runs_of_one_job(runs[earlier], runs[index]);
      });
    });
    (job == jobs.rend() ? jobs.emplace_back() : *job).push_back(index);
  }
  std::vector<RunNumber> numbers(runs.size());
  for (const std::vector<size_t>& job : jobs) {
    for (size_t i = 0; i < job.size(); ++i) numbers[job[i]] = {i + 1, job.size()};
  }
  return numbers;
}

}  // namespace pinfold::accounting
