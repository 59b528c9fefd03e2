#include "report/story/balance.h"

#include <algorithm>

#include "device/id.h"
#include "report/read/whole.h"
#include "report/story/recording.h"
#include "terminal/figures.h"

namespace pinfold::story {

std::vector<Load> host_loads(const accounting::Run& run) {
  const accounting::Whole whole = accounting::whole_of(run);
  std::vector<Load> loads;
  for (size_t i = 0; i < run.size(); ++i) {
    const report::Report& host = run[i];
    const auto used = host.cpu_time();
    const auto time = whole.running(host.wall_time);
    if (!used || !time) continue;
    const size_t cpus = accounting::cpus_had(host);
    if (const auto busy = ratio(seconds(*used), seconds(*time) * cpus))
      loads.push_back({printable(host.node(), 64), *busy, i});
  }
  std::ranges::stable_sort(loads, {}, &Load::busy);
  return loads;
}

std::vector<Load> gpu_loads(const accounting::Run& run) {
  std::vector<Load> loads;
  for (size_t i = 0; i < run.size(); ++i) {
    for (const device::Usage& gpu : run[i].devices) {
      const auto& mean = gpu.figures.mean_utilization;
      if (mean && gpu.granted && !gpu.share && device::is_gpu(gpu.id))
        loads.push_back({gpu_name(run, run[i], gpu.id), *mean / 100, i});
    }
  }
  std::ranges::stable_sort(loads, {}, &Load::busy);
  return loads;
}

std::string range_of(const std::vector<Load>& loads) {
  const std::string least = percent(loads.front().busy);
  const std::string most = percent(loads.back().busy);
  if (least == most) return concat("all ", most, " busy");
  return concat("from ", least, " busy (", loads.front().name, ") to ", most, " (",
                loads.back().name, ')');
}

}  // namespace pinfold::story
