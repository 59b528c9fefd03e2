#include "report/html/series.h"

#include <algorithm>

#include "report/html/blocks.h"
#include "report/html/plots.h"
#include "report/render/series_summary.h"
#include "terminal/figures.h"

namespace pinfold::render {
namespace {

class SeriesPage {
 public:
  explicit SeriesPage(const accounting::Series& series) : series_(series), summary_(series) {}

  [[nodiscard]] html::Markup body() const {
    const char* all = series_.is_array ? "Tasks" : "Jobs";
    return html::heading(summary_.title, summary_.status, tone()) + cards() +
           html::section("Advice", advice()) + html::section("Spread", spread()) +
           html::section(summary_.lists_all ? all : "Outliers", table(summary_.members, 2)) +
           html::columns({html::section("Outcomes", outcomes()),
                          html::section("Details", html::facts(summary_.facts))});
  }
  [[nodiscard]] const std::string& title() const { return summary_.title; }

 private:
  [[nodiscard]] size_t count(std::string_view state) const {
    const auto found = std::ranges::find(summary_.states, state, &accounting::StateCount::state);
    return found == summary_.states.end() ? 0 : found->members.size();
  }
  [[nodiscard]] size_t ended() const { return series_.members.size() - count("running"); }

  [[nodiscard]] html::Tone tone() const {
    if (count("ok") == ended()) return count("running") > 0 ? html::Tone::plain : html::Tone::good;
    return 2 * count("ok") >= ended() ? html::Tone::warning : html::Tone::bad;
  }

  static std::string asked_for(const SeriesSummary::Figure& figure) {
    return figure.asked ? "asked for " + story::amount(*figure.asked, figure.unit) : "";
  }

  [[nodiscard]] html::Markup cards() const {
    std::vector<html::Card> all{{"Succeeded", concat(count("ok")),
                                 concat("of ", counted(ended(), series_.noun()), " that ended"),
                                 ratio(count("ok"), ended())}};
    for (const SeriesSummary::Figure& figure : summary_.figures) {
      const auto median = figure.spread.at(0.5);
      all.push_back({figure.name + ", median", figure.shown(median), asked_for(figure),
                     ratio(median, figure.unit == story::Unit::percent ? 100 : figure.asked)});
    }
    return html::cards(all);
  }

  [[nodiscard]] html::Markup advice() const {
    html::Markup all;
    if (!summary_.request.empty()) {
      all += html::notes({summary_.request}, html::Tone::plain) +
             html::remark(concat("Because: ", join(series_.advice.reasons, "; "), '.'));
    }
    return all + html::notes(series_.advice.notes, html::Tone::warning);
  }

  [[nodiscard]] html::Markup spread() const {
    std::vector<html::Markup> plots;
    for (const SeriesSummary::Figure& figure : summary_.figures) {
      html::Histogram plot{figure.name, "at most " + figure.shown(figure.spread.at(1)), figure.unit,
                           figure.spread.values};
      if (figure.asked) plot.limit = {*figure.asked, asked_for(figure)};
      plots.push_back(html::histogram(plot));
    }
    if (plots.empty()) return {};
    return html::remark(concat("The height of a bar is a number of ", series_.noun(), "s.")) +
           html::columns(plots) + table(summary_.spread, 1);
  }

  [[nodiscard]] html::Markup outcomes() const {
    html::BarChart chart{.full = series_.members.size()};
    std::vector<std::pair<std::string, std::string>> ids;
    for (const auto& [state, members] : summary_.states) {
      const std::string name = state == "oom"       ? "out of memory"
                               : state == "timeout" ? "out of time"
                                                    : state;
      chart.bars.push_back({name, members.size(), concat(members.size())});
      if (state != "ok" && !summary_.lists_all) ids.emplace_back(name, some_ids(members));
    }
    return html::bar_chart(chart) + html::facts(ids);
  }

  // The figures begin in column `first`, and end before the host's.
  static html::Markup table(const Rows& rows, size_t first) {
    const std::vector<std::string>& names = rows.front();
    const size_t end = std::ranges::find(names, "Host") - names.begin();
    std::vector<html::Column> head;
    head.reserve(names.size());
    for (size_t i = 0; i < names.size(); ++i) head.push_back({names[i], i >= first && i < end});
    std::vector<std::vector<html::Markup>> cells;
    for (size_t i = 1; i < rows.size(); ++i) cells.emplace_back(rows[i].begin(), rows[i].end());
    return html::table(head, cells);
  }

  const accounting::Series& series_;
  SeriesSummary summary_;
};

}  // namespace

std::string series_html(const std::vector<accounting::Series>& all) {
  html::Markup body;
  std::string title;
  for (const accounting::Series& series : all) {
    const SeriesPage page(series);
    if (title.empty()) title = page.title();
    body += page.body();
  }
  return html::document(title, body);
}

}  // namespace pinfold::render
