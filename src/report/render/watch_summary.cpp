#include "report/render/watch_summary.h"

#include <algorithm>

#include "terminal/figures.h"

namespace pinfold::render {
namespace {

using report::kEffects;

constexpr size_t kMostJobsListed = 200;

}  // namespace

void WatchSummary::add(const accounting::Entry& entry) {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < kEffects.size(); ++i) {
    if (entry.effects->test(i)) names.push_back(kEffects[i].name);
  }
  for (Counts* counts : {&all_, &users_[std::string(entry.user)]}) {
    ++counts->reports;
    counts->hit += names.empty() ? 0 : 1;
    for (size_t i = 0; i < kEffects.size(); ++i)
      counts->by_effect[i] += entry.effects->test(i) ? 1 : 0;
  }
  if (names.empty() || jobs_.size() == kMostJobsListed) return;
  jobs_.push_back({to_string(entry.id), shown_text(entry.user, 32), shown_text(entry.host, 64),
                   shown_size(entry.memory_bytes), shown_size(entry.peak_held_bytes()),
                   join(names, ","), shown_text(entry.name_or_command(), 40)});
}

std::string WatchSummary::users_table() const {
  std::vector<std::pair<std::string, Counts>> users(users_.begin(), users_.end());
  std::ranges::stable_sort(users, std::greater(), [](const auto& user) { return user.second.hit; });
  Rows rows{{"USER", "REPORTS", "HIT", "BY"}};
  for (const auto& [name, counts] : users) {
    std::vector<std::string> parts;
    for (size_t i = 0; i < kEffects.size(); ++i) {
      if (counts.by_effect[i] > 0)
        parts.push_back(concat(counts.by_effect[i], ' ', kEffects[i].name));
    }
    if (counts.hit == 0) break;
    rows.push_back(
        {shown_text(name, 32), concat(counts.reports), concat(counts.hit), join(parts, ", ")});
  }
  return table(rows);
}

std::string WatchSummary::text() const {
  if (all_.reports == 0) return "None of these jobs ran in watch mode.\n";
  const std::string count = counted(all_.reports, "report") + " from watch mode";
  if (all_.hit == 0) return concat("Of ", count, ", none would have been hit by enforcing.\n");
  Rows effects{{"EFFECT", "REPORTS", "ENFORCING WOULD HAVE"}};
  for (size_t i = 0; i < kEffects.size(); ++i) {
    if (all_.by_effect[i] == 0) continue;
    effects.push_back({std::string(kEffects[i].name), concat(all_.by_effect[i]),
                       std::string(kEffects[i].meaning)});
  }
  Rows jobs{{"JOB", "USER", "HOST", "LIMIT", "HELD", "EFFECTS", "NAME"}};
  jobs.insert(jobs.end(), jobs_.begin(), jobs_.end());
  const uint64_t unlisted = all_.hit - jobs_.size();
  return concat("Of ", count, ", ", all_.hit, " would have been hit by enforcing.\n\n",
                table(effects), '\n', users_table(), '\n', table(jobs),
                unlisted == 0 ? ""
                              : concat("There are ", unlisted,
                                       " more. Add --user, --since or --json to see them.\n"));
}

}  // namespace pinfold::render
