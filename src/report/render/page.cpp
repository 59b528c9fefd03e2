#include "report/render/page.h"

#include "report/render/page_plots.h"
#include "report/story/overview.h"
#include "terminal/figures.h"
#include "terminal/output.h"

namespace pinfold::render {
namespace {

class Page {
 public:
  Page(const accounting::Run& run, const Palette& palette)
      : run_(run),
        recording_(story::recording_of(run)),
        overview_(story::overview_of(run, recording_)),
        findings_(story::findings_of(run, recording_)),
        palette_(palette) {}

  std::string text(const std::string& title) {
    for (const auto& [name, value] : overview_.facts) rows_.push_back({name, value});
    if (!overview_.together.empty()) {
      rows_.emplace_back();
      rows_.push_back({bold(counted(overview_.host_count, "host")), "together"});
      add_gauges(overview_.together);
    }
    for (const story::HostOverview& host : overview_.hosts) add_host(host);
    if (!overview_.other_hosts.empty()) rows_.emplace_back();
    for (const auto& [name, words] : overview_.other_hosts) rows_.push_back({bold(name), words});

    std::string text =
        concat(bold(title), ' ', headline(overview_.headline), '\n', table(rows_, "  "));
    for (const std::string& part : {timeline(), programs(), conclusions()}) {
      if (!part.empty()) text += '\n' + part;
    }
    return text;
  }

 private:
  // Of the widest heading of the conclusions, with the spaces around it.
  static constexpr size_t kConclusionIndent = 11;

  [[nodiscard]] std::string bold(const std::string& text) const {
    return palette_.paint(Colour::bold, text);
  }

  [[nodiscard]] std::string headline(const story::Headline& line) const {
    const Colour colour = line.state == story::State::running     ? Colour::cyan
                          : line.state == story::State::succeeded ? Colour::green
                                                                  : Colour::red;
    return palette_.paint(colour, line.words) + line.duration;
  }

  void add_gauges(const std::vector<story::Gauge>& gauges) {
    for (const story::Gauge& gauge : gauges)
      rows_.push_back({gauge.name, concat(bar(gauge.fraction, palette_), "  ", gauge.words)});
  }

  void add_host(const story::HostOverview& host) {
    rows_.emplace_back();
    rows_.push_back(
        {bold(host.name), host.run + (host.headline ? ", " + headline(*host.headline) : "")});
    add_gauges(host.gauges);
    if (!host.stalls.empty()) rows_.push_back({"Stalls", host.stalls});
    std::string heading = "Notes";
    for (const std::string& note : host.notes)
      rows_.push_back({std::exchange(heading, {}), palette_.paint(Colour::red, note)});
  }

  [[nodiscard]] std::string timeline() const {
    return draw_timeline(story::panels_of(run_, recording_), recording_.length, findings_, palette_,
                         glyphs_of_locale());
  }

  [[nodiscard]] std::string programs() const {
    if (overview_.programs.empty()) return "";
    Rows rows{{bold("Program"), bold("Count"), bold("CPU time"), "", bold("Peak memory")}};
    for (const story::ProgramUse& use : overview_.programs) {
      rows.push_back(
          {use.name, concat(use.count), story::amount(use.cpu_seconds, story::Unit::seconds),
           percent(use.part_of_cpu), concat(use.peak_held, " at ", recording_.clock(use.peak_at))});
    }
    return table(rows, "  ");
  }

  [[nodiscard]] std::string conclusions() const {
    std::string text;
    std::string heading;
    const auto add = [&](const std::string& line) {
      heading.resize(kConclusionIndent - 2, ' ');
      text += concat("  ", std::exchange(heading, {}), line, '\n');
    };
    heading = "Balance";
    for (const auto& [what, range] : overview_.balance) {
      for (const std::string& line : wrapped(concat(what, ", ", range), kConclusionIndent))
        add(line);
    }
    heading = "Seen";
    for (const story::Finding& finding : findings_) {
      std::string sign = !finding.sign.empty()  ? concat('^', finding.sign, ' ')
                         : findings_.size() > 1 ? "-  "
                                                : "";
      for (const std::string& line : wrapped(finding.text, kConclusionIndent + sign.size())) {
        add(sign + (finding.weight == story::Weight::problem ? palette_.paint(Colour::yellow, line)
                                                             : line));
        sign.assign(sign.size(), ' ');
      }
    }
    heading = "Advice";
    for (const std::string& line : overview_.advice) add(palette_.paint(Colour::yellow, line));
    return text;
  }

  const accounting::Run& run_;
  const story::Recording recording_;
  const story::Overview overview_;
  const std::vector<story::Finding> findings_;
  const Palette& palette_;
  Rows rows_;
};

}  // namespace

std::string report_pages(const std::vector<accounting::Run>& runs, const Palette& palette) {
  std::vector<std::string> pages;
  const std::vector<std::string> titles = story::titles_of(runs);
  for (size_t i = 0; i < runs.size(); ++i) {
    const bool has_clause = titles[i].find(',') != std::string::npos;
    pages.push_back(Page(runs[i], palette).text(concat(titles[i], has_clause ? "," : "")));
  }
  return join(pages, "\n");
}

}  // namespace pinfold::render
