#include "report/render/page_plots.h"

#include <langinfo.h>

#include <algorithm>
#include <clocale>
#include <cmath>

namespace pinfold::render {
namespace {

constexpr size_t kPageWidth = 80;
constexpr size_t kGutter = 14;
constexpr size_t kPlotWidth = 60;
constexpr size_t kTallRows = 5;
constexpr unsigned kMostTimeSteps = 6;

// From the lowest part of a cell to all of it.
std::vector<std::string_view> levels_of(Glyphs glyphs) {
  if (glyphs == Glyphs::ascii) return {".", ":", "#"};
  return {"\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588"};
}

// Bytes outside ASCII become "?", since only its characters have a sure width.
std::string gutter(std::string_view label) {
  std::string text(label);
  std::ranges::replace_if(
      text, [](char c) { return (c & 0x80) != 0; }, '?');
  constexpr size_t kRoom = kGutter - 3;
  if (text.size() > kRoom) text = ".." + text.substr(text.size() - kRoom + 2);
  return concat(std::string(kGutter - 1 - text.size(), ' '), text, ' ');
}

// The limit makes the best top, since the gap below it is then the room that was left.
double top_of(const story::Chart& chart) {
  const double highest = chart.highest();
  if (chart.limit && highest <= 1.05 * chart.limit->value && highest >= chart.limit->value)
    return chart.limit->value;
  return story::scale_for(highest, chart.unit, 5).top;
}

class Drawing {
 public:
  Drawing(double length, const Palette& palette, Glyphs glyphs)
      : length_(length), palette_(palette), levels_(levels_of(glyphs)) {}

  void add_panel(const story::Panel& panel) {
    const story::Chart& chart = panel.chart;
    const double top = top_of(chart);
    std::string words = chart.summary;
    if (chart.limit && !chart.lines.empty())
      words += concat("; ", chart.limit->label, chart.limit->value > top ? ", off the scale" : "");
    if (!panel.is_main && !chart.lines.empty())
      words += "; scale 0 to " + story::amount(top, chart.unit);
    add_title(chart.title, words);
    for (const story::Line& line : chart.lines) {
      const Curve values = story::narrowed(line.steps, length_, kPlotWidth);
      const size_t rows = panel.is_main ? kTallRows : 1;
      for (size_t row = rows; row-- > 0;) {
        const std::string label = !panel.is_main    ? line.name
                                  : row + 1 == rows ? story::amount(top, chart.unit)
                                  : row == 0        ? "0"
                                                    : "";
        text_ += concat(gutter(label), '|', cells(values, top, row, rows), "|\n");
      }
      needs_axis_ = true;
    }
  }

  void add_axis(const std::vector<story::Finding>& findings) {
    if (!std::exchange(needs_axis_, false)) return;
    const story::Scale scale = story::scale_for(length_, story::Unit::seconds, kMostTimeSteps);
    std::string axis = concat(std::string(kGutter, ' '), '+', std::string(kPlotWidth, '-'), '+');
    std::string labels;
    for (const double tick : scale.ticks()) {
      if (tick > length_ * 1.001) break;
      const size_t column = tick == 0 ? kGutter : column_of(tick, kPlotWidth);
      const std::string label = tick == 0 ? "0" : scale.label(tick);
      axis[column] = '+';
      put(labels, std::min(column - label.size() / 2, kPageWidth - label.size()), label);
    }
    text_ += concat(axis, '\n', labels, '\n');
    std::string marks;
    for (const story::Finding& finding : findings) {
      if (!finding.at) continue;
      const size_t column = column_of(*finding.at, kPlotWidth - 1);
      if (marks.size() > column) {
        marks += ',' + finding.sign;
      } else {
        put(marks, column, '^' + finding.sign);
      }
    }
    if (!marks.empty()) text_ += palette_.paint(Colour::yellow, marks) + '\n';
  }

  void add_sentence(const std::string& sentence) {
    for (const std::string& line : wrapped(sentence, 2)) text_ += concat("  ", line, '\n');
  }

  std::string take() { return std::move(text_); }

 private:
  void add_title(const std::string& title, const std::string& words) {
    const std::string painted = palette_.paint(Colour::bold, title);
    const bool fits = title.size() + words.size() + 4 <= kPageWidth;
    text_ += concat("  ", painted, fits ? ": " : ":\n    ", words, '\n');
  }

  [[nodiscard]] size_t column_of(double at, double last) const {
    return kGutter + 1 +
           static_cast<size_t>(std::clamp(at / length_ * kPlotWidth + 1e-6, 0.0, last));
  }

  static void put(std::string& line, size_t column, const std::string& text) {
    line.resize(std::max(column, line.size() + 1), ' ');
    line += text;
  }

  // A value of about 0 is "_", and an unknown one is a gap.
  [[nodiscard]] std::string cells(const Curve& values, double top, size_t row, size_t rows) const {
    const auto in_a_row = static_cast<double>(levels_.size());
    std::string text;
    for (const std::optional<double>& value : values) {
      const double part = value.value_or(0) / top;
      const double height = std::max(std::round(part * rows * in_a_row), part >= 0.02 ? 1.0 : 0.0);
      const double level = std::min(height - row * in_a_row, in_a_row);
      if (level > 0) {
        text += levels_[static_cast<size_t>(level) - 1];
      } else {
        text += value && row == 0 ? '_' : ' ';
      }
    }
    return palette_.paint(Colour::cyan, text);
  }

  double length_;
  const Palette& palette_;
  std::vector<std::string_view> levels_;
  bool needs_axis_ = false;
  std::string text_;
};

}  // namespace

Glyphs glyphs_of_locale() {
  const locale_t locale = newlocale(LC_CTYPE_MASK, "", nullptr);
  if (locale == nullptr) return Glyphs::ascii;
  const bool is_utf8 = std::string_view(nl_langinfo_l(CODESET, locale)) == "UTF-8";
  freelocale(locale);
  return is_utf8 ? Glyphs::blocks : Glyphs::ascii;
}

std::string draw_timeline(const story::Panels& panels, double length,
                          const std::vector<story::Finding>& findings, const Palette& palette,
                          Glyphs glyphs) {
  Drawing drawing(length, palette, glyphs);
  bool is_below_main = false;
  for (const story::Panel& panel : panels.all) {
    if (!panel.is_main && !std::exchange(is_below_main, true)) drawing.add_axis(findings);
    drawing.add_panel(panel);
  }
  drawing.add_axis({});
  for (const std::string& sentence : panels.left_out) drawing.add_sentence(sentence);
  return drawing.take();
}

std::vector<std::string> wrapped(std::string_view text, size_t indent) {
  std::vector<std::string> lines;
  for (const std::string_view word : words(text)) {
    if (lines.empty() || indent + lines.back().size() + 1 + word.size() > kPageWidth) {
      lines.emplace_back(word);
    } else {
      lines.back() += concat(' ', word);
    }
  }
  return lines;
}

}  // namespace pinfold::render
