#include "report/render/series_text.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.h"
#include "report/render/series_summary.h"

namespace pinfold::render {
namespace {

using accounting::Series;

Rows in_capitals(Rows rows) {
  for (std::string& heading : rows.front())
    std::ranges::transform(heading, heading.begin(), toupper);
  return rows;
}

std::string text_of(const Series& series, const Palette& palette) {
  const SeriesSummary summary(series);
  Rows facts;
  for (const auto& [name, value] : summary.facts) facts.push_back({name, value});
  for (const auto& [state, members] : summary.states) {
    if (state == "ok" || summary.lists_all) continue;
    facts.push_back({palette.paint(state == "running" ? Colour::cyan : Colour::red,
                                   concat(members.size(), ' ', state)),
                     some_ids(members)});
  }
  std::string text = concat(palette.paint(Colour::bold, summary.title), ", ", summary.status, '\n',
                            table(facts, "  "));
  if (summary.spread.size() > 1) text += '\n' + table(in_capitals(summary.spread), "  ");
  if (summary.members.size() > 1) {
    Rows members = summary.members;
    if (!summary.lists_all) members.front().front() = "Outlier";
    text += '\n' + table(in_capitals(members), "  ");
  }
  Rows advice;
  if (!summary.request.empty())
    advice.push_back({"Advice", palette.paint(Colour::yellow, summary.request)});
  const auto add_lines = [&advice](std::string heading, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) advice.push_back({std::exchange(heading, {}), line});
  };
  add_lines("Because", series.advice.reasons);
  add_lines("Notes", series.advice.notes);
  return advice.empty() ? text : concat(text, '\n', table(advice, "  "));
}

}  // namespace

std::string series_text(const std::vector<Series>& all, const Palette& palette) {
  std::vector<std::string> texts;
  texts.reserve(all.size());
  for (const Series& series : all) texts.push_back(text_of(series, palette));
  return join(texts, "\n");
}

}  // namespace pinfold::render
