#include "report/html/job.h"

#include <algorithm>

#include "report/html/blocks.h"
#include "report/html/plots.h"
#include "report/read/whole.h"
#include "report/story/balance.h"
#include "report/story/overview.h"
#include "report/story/panels.h"
#include "terminal/figures.h"

namespace pinfold::render {
namespace {

using html::Markup;
using html::Tone;

// More hosts or GPUs than this get a histogram, and not a bar each.
constexpr size_t kMostLoadBars = 16;

Tone tone_of(story::Weight weight) {
  if (weight == story::Weight::all_is_well) return Tone::good;
  return weight == story::Weight::problem ? Tone::warning : Tone::plain;
}

Markup load_plot(std::vector<story::Load> loads, const std::string& title) {
  if (loads.size() < 2) return {};
  if (loads.size() > kMostLoadBars) {
    html::Histogram spread{title, story::range_of(loads), story::Unit::percent};
    for (const story::Load& load : loads) spread.values.push_back(load.busy * 100);
    return html::histogram(spread);
  }
  std::ranges::stable_sort(loads, {}, [](const story::Load& load) {
    return std::tuple(load.host, load.name.size(), load.name);
  });
  html::BarChart chart{.full = 1};
  for (const story::Load& load : loads)
    chart.bars.push_back({load.name, load.busy, percent(load.busy) + " busy"});
  return html::element("p", html::element("b", title)) + html::bar_chart(chart);
}

Markup host_section(const story::HostOverview& host, bool with_notes) {
  html::BarChart chart{.full = 1};
  for (const story::Gauge& gauge : host.gauges) {
    const bool continues = gauge.words.starts_with("of ");
    chart.bars.push_back(
        {gauge.name, gauge.fraction,
         concat(gauge.fraction ? percent(gauge.fraction) + (continues ? " " : ": ") : "",
                gauge.words)});
  }
  std::string run = host.run;
  if (host.headline) run += concat(", ", host.headline->words, host.headline->duration);
  return html::section(
      "Host " + host.name,
      html::remark(run) + html::bar_chart(chart) +
          html::remark(host.stalls.empty() ? "" : concat("It waited ", host.stalls, '.')) +
          (with_notes ? html::notes(host.notes, Tone::warning) : Markup()));
}

class JobPage {
 public:
  explicit JobPage(const accounting::Run& run)
      : run_(run),
        whole_(accounting::whole_of(run)),
        recording_(story::recording_of(run)),
        overview_(story::overview_of(run, recording_)),
        findings_(story::findings_of(run, recording_)) {}

  [[nodiscard]] Markup markup(std::string title) const {
    const auto& [state, words, duration] = overview_.headline;
    const Labels& labels = whole_.leader->labels;
    if (const auto name = labels.find("name"); name != labels.end() && !name->second.empty())
      title += ": " + printable(name->second, 80);
    Markup page = html::heading(title, words + duration,
                                state == story::State::running     ? Tone::plain
                                : state == story::State::succeeded ? Tone::good
                                                                   : Tone::bad);
    page += html::cards(cards());
    page += html::columns({html::section("What the run shows", findings()),
                           html::section("Next time", html::notes(overview_.advice, Tone::plain))});
    page += html::section("Timeline", timeline());
    page += html::section("Programs", programs());
    page += html::section(
        "Balance",
        html::columns({load_plot(story::host_loads(run_), "Hosts, by how busy their CPUs were"),
                       load_plot(story::gpu_loads(run_), "GPUs, by how busy they were")}));
    for (const story::HostOverview& host : overview_.hosts)
      page += host_section(host, run_.size() > 1);
    page += html::section("Other hosts", html::facts(overview_.other_hosts));
    return page + html::section("The job", html::facts(overview_.facts));
  }

 private:
  [[nodiscard]] std::vector<html::Card> cards() const {
    std::vector<html::Card> all{time_card(), cpu_card(), memory_card()};
    if (const std::vector<story::Load> gpus = story::gpu_loads(run_); !gpus.empty()) {
      double mean = 0;
      for (const story::Load& gpu : gpus) mean += gpu.busy / gpus.size();
      all.push_back({"GPUs busy", percent(mean), "mean of " + counted(gpus.size(), "GPU"), mean});
    }
    return all;
  }

  [[nodiscard]] html::Card time_card() const {
    const auto& limit = whole_.leader->requested.time_limit;
    html::Card card{recording_.running ? "Time so far" : "Time", shown(overview_.wall_time),
                    limit ? "of " + shown(limit) : ""};
    if (const auto ran = whole_.running(overview_.wall_time); ran && limit)
      card.fraction = ratio(seconds(*ran), seconds(*limit));
    return card;
  }

  [[nodiscard]] html::Card cpu_card() const {
    if (!recording_.has_all_hosts) {
      return {"CPUs busy", kUnknownFigure,
              concat(run_.size(), " of ", whole_.host_count, " hosts reported")};
    }
    return {"CPUs busy", shown(overview_.busy_cpus, 1),
            concat("of ", overview_.cpus,
                   run_.size() > 1 ? concat(" on ", run_.size(), " hosts") : "", ", on average"),
            ratio(overview_.busy_cpus, overview_.cpus)};
  }

  [[nodiscard]] html::Card memory_card() const {
    const report::Report& host = *whole_.worst;
    const auto& limit = host.grant.memory;
    return {"Peak memory", shown(host.usage.peak_held),
            concat(limit ? concat("of ", *limit) : "with no limit",
                   whole_.host_count > 1 ? " on " + printable(host.node(), 64) : ""),
            ratio(host.usage.peak_held, limit)};
  }

  [[nodiscard]] Markup findings() const {
    std::vector<html::Note> notes;
    // Those of several hosts are in the hosts' own sections.
    if (run_.size() == 1) {
      for (const std::string& note : overview_.hosts.front().notes)
        notes.push_back({note, Tone::warning});
    }
    for (const story::Finding& finding : findings_)
      notes.push_back({finding.text, tone_of(finding.weight), finding.sign});
    return html::notes(notes);
  }

  [[nodiscard]] Markup timeline() const {
    const story::Panels panels = story::panels_of(run_, recording_);
    if (panels.all.empty()) return {};
    Markup all;
    for (const story::Panel& panel : panels.all) {
      const story::Chart& chart = panel.chart;
      std::vector<html::Marker> markers;
      for (const story::Finding& finding : findings_) {
        const bool concerns_it =
            finding.topic == panel.topic &&
            (finding.gpus.empty() || std::ranges::count(finding.gpus, panel.gpu) > 0);
        if (finding.at && concerns_it) markers.push_back({*finding.at, finding.sign, finding.text});
      }
      all += chart.lines.empty()
                 ? html::element("p", html::element("b", chart.title) + (": " + chart.summary))
                 : html::time_plot(chart, recording_.length, markers, !panel.is_main);
    }
    std::vector<std::string> remarks = panels.left_out;
    if (recording_.start)
      remarks.insert(remarks.begin(),
                     concat("Time runs from the start, at ", recording_.clock(0), '.'));
    return all + html::remark(join(remarks, " "));
  }

  [[nodiscard]] Markup programs() const {
    std::vector<std::vector<Markup>> rows;
    for (const story::ProgramUse& use : overview_.programs) {
      rows.push_back({use.name, concat(use.count),
                      concat(story::amount(use.cpu_seconds, story::Unit::seconds), " (",
                             percent(use.part_of_cpu), ')'),
                      concat(use.peak_held, " at ", recording_.clock(use.peak_at))});
    }
    return html::table({{"Program"}, {"Processes"}, {"CPU time"}, {"Peak memory"}}, rows);
  }

  const accounting::Run& run_;
  const accounting::Whole whole_;
  const story::Recording recording_;
  const story::Overview overview_;
  const std::vector<story::Finding> findings_;
};

}  // namespace

std::string job_html(const std::vector<accounting::Run>& runs) {
  const std::vector<std::string> titles = story::titles_of(runs);
  Markup body;
  for (size_t i = 0; i < runs.size(); ++i) body += JobPage(runs[i]).markup(titles[i]);
  return html::document(titles.empty() ? "No job" : titles.front(), body);
}

}  // namespace pinfold::render
