#include "report/story/findings.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::story {

std::vector<Finding> findings_of(const accounting::Run& run, const Recording& recording) {
  std::vector<Finding> all = memory_findings(recording);
  for (Finding& finding : work_findings(run, recording)) all.push_back(std::move(finding));
  std::ranges::stable_sort(
      all, {}, [](const Finding& finding) { return std::pair(!finding.at, finding.at); });
  for (size_t i = 0; i < all.size() && all[i].at; ++i) all[i].sign = concat(i + 1);
  return all;
}

}  // namespace pinfold::story
