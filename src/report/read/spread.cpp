#include "report/read/spread.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace pinfold::accounting {
namespace {

constexpr size_t kMostOfEachKind = 3;

struct Oddity {
  MemberFigure figure;
  const char* name;
  bool is_high;
  double least_gap;  // to the median. Less is noise
};
constexpr std::array<Oddity, 5> kOddities{{{&Member::wall_seconds, "time", true, 10},
                                           {&Member::needed_bytes, "memory", true, 32 << 20},
                                           {&Member::wall_seconds, "time", false, 10},
                                           {&Member::busy_cpus, "CPU use", false, 0.3},
                                           {&Member::gpu_percent, "GPU use", false, 10}}};

// Beyond Tukey's fences, and also far from the median, since the quartiles can be equal.
std::vector<const Member*> odd_members(const Series& series, const Oddity& oddity,
                                       const Spread& spread) {
  const double median = spread.at(0.5).value_or(0);
  const double lower = spread.at(0.25).value_or(0);
  const double upper = spread.at(0.75).value_or(0);
  const double fence = 1.5 * (upper - lower);
  const double above = std::max({upper + fence, 1.5 * median, median + oddity.least_gap});
  const double below = std::min({lower - fence, median / 2, median - oddity.least_gap});
  std::vector<const Member*> odd;
  for (const Member& member : series.members) {
    const auto& value = member.*oddity.figure;
    if (!value || median <= 0) continue;
    // That a run which failed did little is no news, and one that still runs may yet do more.
    const bool is_done = !member.running && member.outcome == Outcome::ok;
    if (oddity.is_high ? *value > above : is_done && *value < below) odd.push_back(&member);
  }
  std::ranges::stable_sort(odd, {}, [&](const Member* member) {
    return (member->*oddity.figure).value_or(0) * (oddity.is_high ? -1 : 1);
  });
  odd.resize(std::min(odd.size(), kMostOfEachKind));
  return odd;
}

}  // namespace

Spread::Spread(const Series& series, MemberFigure figure) {
  for (const Member& member : series.members) {
    if (const auto& value = member.*figure; value && !member.running) values.push_back(*value);
  }
  std::ranges::sort(values);
}

std::optional<double> Spread::at(double part) const {
  if (values.empty()) return std::nullopt;
  const auto rank = static_cast<size_t>(std::ceil(part * static_cast<double>(values.size())));
  return values[std::clamp<size_t>(rank, 1, values.size()) - 1];
}

std::string state_of(const Member& member) {
  return member.running ? "running" : to_string(member.outcome);
}

std::vector<StateCount> count_states(const Series& series) {
  std::vector<StateCount> counts(kOutcomes.size() + 1);
  for (const Member& member : series.members) {
    StateCount& count =
        member.running ? counts.back() : counts[static_cast<size_t>(member.outcome)];
    if (count.members.empty()) count.state = state_of(member);
    count.members.push_back(&member);
  }
  std::erase_if(counts, [](const StateCount& count) { return count.members.empty(); });
  return counts;
}

std::vector<Outlier> find_outliers(const Series& series) {
  std::vector<Outlier> outliers;
  const auto place_of = [&outliers](const Member* member) -> Outlier& {
    const auto found = std::ranges::find(outliers, member, &Outlier::member);
    return found == outliers.end() ? outliers.emplace_back(Outlier{member}) : *found;
  };
  if (series.members.size() <= kMostListed) {
    for (const Member& member : series.members) place_of(&member);
  }
  for (const auto& [state, members] : count_states(series)) {
    if (state == "ok" || state == "running") continue;
    for (size_t i = 0; i < std::min(members.size(), kMostOfEachKind); ++i) place_of(members[i]);
  }
  for (const Oddity& oddity : kOddities) {
    const Spread spread(series, oddity.figure);
    for (const Member* member : odd_members(series, oddity, spread)) {
      const double times = (member->*oddity.figure).value_or(0) / spread.at(0.5).value_or(1);
      place_of(member).reasons.push_back(
          concat(oddity.is_high ? fixed(times, 1) + " times" : fixed(times * 100, 0) + "% of",
                 " the median ", oddity.name));
    }
  }
  return outliers;
}

}  // namespace pinfold::accounting
