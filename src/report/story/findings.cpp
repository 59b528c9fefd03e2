#include "report/story/findings.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::story {
namespace {

constexpr double kLeastSecondsToJudge = 600;

}  // namespace

std::vector<Finding> findings_of(const accounting::Run& run, const Recording& recording) {
  std::vector<Finding> all = memory_findings(recording);
  for (Finding& finding : work_findings(run, recording)) all.push_back(std::move(finding));
  std::ranges::stable_sort(
      all, {}, [](const Finding& finding) { return std::pair(!finding.at, finding.at); });
  for (size_t i = 0; i < all.size() && all[i].at; ++i) all[i].sign = concat(i + 1);
  const auto is_judged = [&](const HostRecording& host) {
    return time_of(host.cpus) >= std::max(kLeastSecondsToJudge, recording.length / 2) &&
           host.report->outcome() != Outcome::oom;
  };
  if (all.empty() && recording.has_all_hosts && std::ranges::all_of(recording.hosts, is_judged))
    all.push_back({.text = "nothing unusual in the timeline", .weight = Weight::all_is_well});
  return all;
}

}  // namespace pinfold::story
