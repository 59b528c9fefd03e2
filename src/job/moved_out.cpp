#include "job/moved_out.h"

#include <algorithm>
#include <utility>

#include "cgroup/position.h"

namespace pinfold::job {

void allow_for_moves(report::Report& report) {
  const auto left = [&](std::string_view controller) {
    return std::ranges::count(report.moved_out, controller) > 0;
  };
  const Grant& grant = report.grant;
  const bool left_fence = left("devices") || left(cgroup::kUnified);
  for (const auto& [limit, lost] :
       {std::pair("cpus", left("cpuset")), std::pair("memory", left("memory") && grant.memory),
        std::pair("swap", left("memory") && grant.swap),
        std::pair("pids", left("pids") && grant.pids),
        std::pair("huge_pages", left("hugetlb") && !grant.huge_pages.empty()),
        std::pair("idle", left("cpu") && grant.job_class == JobClass::reclaimed),
        std::pair("devices", left_fence && !grant.devices.empty())}) {
    if (lost && std::ranges::count(report.unenforced, limit) == 0) {
      report.unenforced.emplace_back(limit);
    }
  }

  Usage& usage = report.usage;
  const auto forget = [&report](Curve Timeline::*curve) {
    if (report.timeline) ((*report.timeline).*curve).clear();
  };
  if (left("cpuacct") || left(cgroup::kUnified)) {
    usage.user_time = usage.system_time = std::nullopt;
    usage.peak_busy.reset();
    forget(&Timeline::cpus);
  }
  if (left("io") || left("blkio")) {
    usage.read = usage.written = std::nullopt;
    forget(&Timeline::read);
    forget(&Timeline::written);
  }
  if (left("pids")) usage.peak_processes.reset();
  if (left("memory")) {
    usage.peak_memory = usage.peak_held = usage.peak_swap = std::nullopt;
    usage.peak_by_node.reset();
    forget(&Timeline::held);
  }
}

}  // namespace pinfold::job
