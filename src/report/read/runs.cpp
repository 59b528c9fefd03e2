#include "report/read/runs.h"

#include <algorithm>
#include <tuple>

#include "report/read/moments.h"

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

bool belongs(const Report& report, const Run& run) {
  if (report.id != run.front().id || report.user != run.front().user) return false;
  if (std::ranges::count(run, report.host, &Report::host) > 0) return false;
  const Timestamp start = start_of(report);
  return std::ranges::any_of(run, [&](const Report& other) {
    return other.run_id == report.run_id || start < last_seen(other);
  });
}

int weight(const Report& report) {
  switch (report.reason) {
    case Reason::oom:
      return 5;
    case Reason::timeout:
      return 4;
    case Reason::lost:
      return 3;
    case Reason::signaled:
      return 1;  // often the scheduler's, after another host has failed
    case Reason::exited:
      break;
  }
  if (!report.exit.code) return -1;
  return report.exit.succeeded() ? 0 : 2;
}

}  // namespace

std::vector<Run> join_runs(std::vector<Report> reports) {
  std::ranges::sort(reports, {}, [](const Report& report) {
    return std::tie(report.id, report.started ? *report.started : report.ended, report.host);
  });
  std::vector<Run> runs;
  for (Report& report : reports) {
    if (runs.empty() || !belongs(report, runs.back())) runs.emplace_back();
    runs.back().push_back(std::move(report));
  }
  return runs;
}

const Report& decisive(const Run& run) {
  return *std::ranges::max_element(run, {}, weight);
}

}  // namespace pinfold::accounting
