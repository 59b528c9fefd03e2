// What a job's page sees in a run. docs/job-page.md gives the rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/story/recording.h"

namespace pinfold::story {

// The plot that shows it.
enum class Topic { cpus, memory, hosts, io, stalls, gpus, gpu_memory };

enum class Weight { all_is_well, worth_knowing, problem };

struct Finding {
  Topic topic = Topic::cpus;
  std::string text;
  Weight weight = Weight::problem;
  std::optional<double> at;       // seconds since the run began
  std::string sign;               // the number that marks that moment in a plot
  std::vector<std::string> gpus;  // their names, if it is about some of them
};

// Those with a moment come first, in the order of time. If nothing is found in a timeline that
// is long enough to judge, one finding says so.
[[nodiscard]] std::vector<Finding> findings_of(const accounting::Run& run,
                                               const Recording& recording);

// The parts of that.
[[nodiscard]] std::vector<Finding> memory_findings(const Recording& recording);
[[nodiscard]] std::vector<Finding> work_findings(const accounting::Run& run,
                                                 const Recording& recording);

}  // namespace pinfold::story
