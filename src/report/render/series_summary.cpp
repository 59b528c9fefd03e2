#include "report/render/series_summary.h"

#include <algorithm>

#include "base/signal_names.h"
#include "report/lists.h"
#include "terminal/figures.h"

namespace pinfold::render {
namespace {

using accounting::Member;
using accounting::Series;
using story::Unit;

struct FigureOfMember {
  const char* name;
  Unit unit;
  accounting::MemberFigure used;
  accounting::MemberFigure asked;
};
constexpr std::array<FigureOfMember, 4> kMemberFigures{
    {{"Time", Unit::seconds, &Member::wall_seconds, &Member::time_limit_seconds},
     {"Memory", Unit::bytes, &Member::needed_bytes, &Member::memory_bytes},
     {"Busy CPUs", Unit::count, &Member::busy_cpus, &Member::cpus},
     {"GPU use", Unit::percent, &Member::gpu_percent, nullptr}}};

std::string state_with_exit(const Member& member) {
  if (member.running || member.outcome != Outcome::failed) return state_of(member);
  if (member.exit.code) return concat("exit ", *member.exit.code);
  const char* signal = signal_name(member.exit.signal.value_or(0));
  return signal == nullptr ? state_of(member) : concat("SIG", signal);
}

std::string minute_of(Timestamp moment) {
  std::string text = format_timestamp(moment).substr(0, sizeof "2026-01-05T09:00" - 1);
  std::ranges::replace(text, 'T', ' ');
  return text;
}

template <typename Test>
std::vector<const Member*> members_that(const Series& series, Test test) {
  std::vector<const Member*> found;
  for (const Member& member : series.members) {
    if (test(member)) found.push_back(&member);
  }
  return found;
}

std::vector<std::pair<std::string, std::string>> facts_of(const Series& series) {
  std::vector<std::pair<std::string, std::string>> facts{{"User", shown_text(series.user)}};
  if (series.is_array && !series.name.empty()) facts.emplace_back("Name", printable(series.name));
  if (!series.cluster.empty()) facts.emplace_back("Cluster", printable(series.cluster, 64));
  const Timestamp first = std::ranges::min_element(series.members, {}, &Member::started)->started;
  const Timestamp last = std::ranges::max_element(series.members, {}, &Member::ended)->ended;
  facts.emplace_back("Ran", concat(minute_of(first), " to ", minute_of(last), " UTC"));
  const auto requeued = members_that(series, [](const Member& one) { return one.runs > 1; });
  if (!requeued.empty())
    facts.emplace_back("Requeued", some_ids(requeued) + "; the last run of each is counted");
  const auto partial =
      members_that(series, [](const Member& one) { return one.lacks_host && !one.running; });
  if (!partial.empty())
    facts.emplace_back("Partial", some_ids(partial) + "; the report of a host is missing");
  return facts;
}

}  // namespace

std::string SeriesSummary::Figure::shown(std::optional<double> value) const {
  if (!value) return kUnknownFigure;
  return unit == Unit::count ? fixed(*value, 1) : story::amount(*value, unit);
}

SeriesSummary::SeriesSummary(const Series& series)
    : title(series.is_array ? "Array " + series.number : "Jobs named " + shown_text(series.name)),
      facts(facts_of(series)),
      states(count_states(series)),
      spread{{"", "Least", "Median", "90% up to", "Most", "Asked for"}},
      members{{series.is_array ? "Task" : "Job", "Outcome"}},
      lists_all(series.members.size() <= accounting::kMostListed),
      request(series.advice.request.empty() ? "" : "ask for " + series.advice.request) {
  std::vector<std::string> counts;
  for (const auto& count : states) counts.push_back(concat(count.members.size(), ' ', count.state));
  status = concat(counted(series.members.size(), series.noun()), ": ", join(counts, ", "));

  const std::vector<accounting::Outlier> outliers = find_outliers(series);
  for (const auto& outlier : outliers)
    members.push_back({printable(outlier.member->id, 48), state_with_exit(*outlier.member)});
  const Member& newest = *std::ranges::max_element(series.members, {}, &Member::started);
  for (const auto& [name, unit, used, asked] : kMemberFigures) {
    Figure figure{name, unit, {series, used}, asked == nullptr ? std::nullopt : newest.*asked};
    if (figure.spread.values.empty() && !(newest.*used)) continue;
    members.front().emplace_back(name);
    for (size_t i = 0; i < outliers.size(); ++i)
      members[i + 1].push_back(figure.shown(outliers[i].member->*used));
    if (figure.spread.values.empty()) continue;
    std::vector<std::string>& row = spread.emplace_back(1, name);
    for (const double part : {0.0, 0.5, 0.9, 1.0})
      row.push_back(figure.shown(figure.spread.at(part)));
    row.push_back(figure.asked ? story::amount(*figure.asked, unit) : kUnknownFigure);
    figures.push_back(std::move(figure));
  }
  const bool has_remarks =
      std::ranges::any_of(outliers, [](const auto& outlier) { return !outlier.reasons.empty(); });
  members.front().emplace_back("Host");
  if (has_remarks) members.front().emplace_back("Remark");
  for (size_t i = 0; i < outliers.size(); ++i) {
    members[i + 1].push_back(shown_text(outliers[i].member->host, 64));
    if (has_remarks) members[i + 1].push_back(join(outliers[i].reasons, ", "));
  }
}

std::string some_ids(const std::vector<const Member*>& members) {
  std::vector<std::string> ids;
  for (size_t i = 0; i < std::min(members.size(), accounting::kMostListed); ++i)
    ids.push_back(printable(members[i]->id, 48));
  return report::some_of(ids, members.size());
}

}  // namespace pinfold::render
