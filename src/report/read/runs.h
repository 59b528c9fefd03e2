// Joins the reports that the hosts of a parallel job wrote, and keeps a requeued job's runs apart.
// Each host makes its own run id, so a run is recognised by its origin and by time.
// docs/accounting.md gives the rules.
#pragma once

#include <vector>

#include "report/report.h"

namespace pinfold::accounting {

// One report for each host, the first to start first. Never empty.
using Run = std::vector<report::Report>;

// Whether it was started by hand, so that its id is only a pid.
[[nodiscard]] bool is_local(const report::Report& report);

// The components of a heterogeneous job all have that of the first.
[[nodiscard]] JobId whole_id(const report::Report& report);

// In the order of job, task and start.
[[nodiscard]] std::vector<Run> join_runs(std::vector<report::Report> reports);

// A run is the `number`th of the `count` runs of its job.
struct RunNumber {
  size_t number = 0;
  size_t count = 0;
};
// One for each of the runs that join_runs() gave. Different jobs with one id are counted apart.
[[nodiscard]] std::vector<RunNumber> number_runs(const std::vector<Run>& runs);

}  // namespace pinfold::accounting
