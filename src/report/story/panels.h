// The plots of a run, from the top of its page to the bottom. They share the axis of time.
#pragma once

#include <string>
#include <vector>

#include "report/story/findings.h"

namespace pinfold::story {

struct Panel {
  Chart chart;  // it has no lines if they would all be flat at 0
  Topic topic = Topic::cpus;
  bool is_main = false;  // it is drawn tall
  std::string gpu;       // its name, if the plot is of one
};

struct Panels {
  std::vector<Panel> all;             // empty if no host has a timeline
  std::vector<std::string> left_out;  // a sentence for each thing that they do not show
};

// With several hosts, CPUs and I/O are their sum, and memory and stalls are their highest.
[[nodiscard]] Panels panels_of(const accounting::Run& run, const Recording& recording);

}  // namespace pinfold::story
