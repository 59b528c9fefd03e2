// Joins the reports that the hosts of a parallel job wrote, and keeps a requeued job's runs apart.
#pragma once

#include <vector>

#include "report/report.h"

namespace pinfold::accounting {

// One report for each host, the first to start first. Never empty.
using Run = std::vector<report::Report>;

// Each host makes its own run id, so a run is known by time: the reports of one job and user, from
// different hosts, that overlap. In the order of job, task and start.
[[nodiscard]] std::vector<Run> join_runs(std::vector<report::Report> reports);

// The report that tells best why the run ended: a cause before its effects on other hosts.
[[nodiscard]] const report::Report& decisive(const Run& run);

}  // namespace pinfold::accounting
