#pragma once

#include "cgroup/kill.h"
#include "job/job.h"
#include "report/report.h"
#include "report/verdict.h"

namespace pinfold::job {

// The report of a job whose processes have been killed, and whose cgroups are still there. For
// one that still runs, it has the figures so far.
[[nodiscard]] report::Report compose_report(const Job& job, cgroup::KillResult killed);

// Those that the job has stored.
[[nodiscard]] report::Circumstances circumstances_of(const Job& job);

// What it has used so far.
[[nodiscard]] Usage usage_so_far(const Job& job);

// Gives each its number and its capacity.
void add_device_facts(const Config& config, std::vector<device::Usage>& used);

// A line for readers of reports: the report so far, or the final one once that is fixed. It is
// empty for a job that has not begun to run in this boot.
[[nodiscard]] std::string report_line_so_far(const Job& job);

}  // namespace pinfold::job
