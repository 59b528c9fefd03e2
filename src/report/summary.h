#pragma once

#include <string>
#include <vector>

#include "report/report.h"

namespace pinfold::report {

// "ran out of its memory", "died of SIGTERM".
[[nodiscard]] std::string ending(const Report& report);

// For a job that has had some: how many, why, and what to ask for.
[[nodiscard]] std::string oom_kills(const Report& report);

// What the site's policy for idle GPUs has seen or done.
[[nodiscard]] std::string idle_gpus_line(const IdleGpus& idle);

// A line for each thing that went wrong: OOM kills, rogues, limits that were not enforced.
[[nodiscard]] std::vector<std::string> incidents(const Report& report);

// A few lines for the person who ran the job: how it ended, what it used, and its rogues.
[[nodiscard]] std::vector<std::string> summarize(const Report& report);

}  // namespace pinfold::report
