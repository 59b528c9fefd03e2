#include "report/html/plots.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/html/blocks.h"

namespace pinfold::html {
namespace {

using story::Scale;

// As many labels as fit side by side on a phone.
constexpr unsigned kMostStepsAcross = 5;
constexpr size_t kLineStyles = 3;

// Places are parts of the plot's width, and of its height from the top.
Markup stroke(const std::string& kind, double x1, double y1, double x2, double y2) {
  return element(
      "line",
      {{"class", kind}, {"x1", share(x1)}, {"y1", share(y1)}, {"x2", share(x2)}, {"y2", share(y2)}},
      {});
}

// It ends at the limit, where that gives whole numbers for the ticks.
Scale scale_up(const story::Chart& chart, unsigned most_steps) {
  Scale scale = story::scale_for(chart.highest(), chart.unit, most_steps);
  if (!chart.limit || chart.limit->value != chart.highest()) return scale;
  for (unsigned steps = most_steps; steps >= 2; --steps) {
    if (std::fmod(chart.limit->value, scale.divisor * steps) != 0) continue;
    scale.top = chart.limit->value;
    scale.step = scale.top / steps;
    break;
  }
  return scale;
}

Markup axis_up(const Scale& scale) {
  Markup all;
  for (const double value : scale.ticks()) {
    const double y = 1 - value / scale.top;
    all += stroke(value == 0 ? "axis" : "grid", 0, y, 1, y);
    all += element(
        "text",
        {{"class", "up"}, {"x", "-6"}, {"y", share(y)}, {"dy", "4"}, {"text-anchor", "end"}},
        scale.number(value));
  }
  return all;
}

Markup axis_across(const Scale& scale, double length) {
  Markup all;
  for (const double value : scale.ticks()) {
    const double x = value / length;
    if (x > 1.001) break;
    all += stroke("grid", x, 0, x, 1);
    all += element("text",
                   {{"class", "across"},
                    {"x", share(x)},
                    {"y", "100%"},
                    {"dy", "17"},
                    {"text-anchor", "middle"}},
                   value == 0 ? "0" : scale.label(value));
  }
  return all;
}

Markup legend_key(const std::string& kind, const std::string& name) {
  const Markup sample = element("svg", {{"aria-hidden", "true"}}, stroke(kind, 0, 0.5, 1, 0.5));
  return element("span", sample + name);
}

Markup limit_key(const std::optional<Level>& limit, bool is_drawn) {
  if (!limit) return {};
  return is_drawn ? legend_key("limit", limit->label)
                  : element("span", limit->label + ", off the scale");
}

// The outline of the steps in a box of 1000 by 1000. As an area, each part goes down to the axis.
std::string outline(const story::Steps& steps, double length, double top, bool is_area) {
  const auto place = [](double fraction) {
    return fixed(std::clamp(fraction, 0.0, 1.0) * 1000, 1);
  };
  std::string path;
  for (size_t i = 0; i < steps.size(); ++i) {
    const story::Step& step = steps[i];
    const std::string y = place(1 - step.value / top);
    const bool begins = i == 0 || steps[i - 1].to < step.from;
    const bool ends = i + 1 == steps.size() || step.to < steps[i + 1].from;
    if (begins) path += concat('M', place(step.from / length), ' ', is_area ? "1000" : y);
    path += concat('V', y, 'H', place(step.to / length), ends && is_area ? "V1000Z" : "");
  }
  return path;
}

// In pixels. The signs of markers that are close together move apart, towards the middle.
int sign_shift(const std::vector<Marker>& markers, size_t index, double length) {
  constexpr double kClose = 0.07;
  constexpr int kSignWidth = 19;
  const bool goes_right = markers[index].at < length / 2;
  int shift = 0;
  for (size_t i = 0; i < markers.size(); ++i) {
    const bool is_close = std::abs(markers[i].at - markers[index].at) < kClose * length;
    if (is_close && (goes_right ? i < index : i > index))
      shift += goes_right ? kSignWidth : -kSignWidth;
  }
  return shift;
}

Markup marker_at(const Marker& marker, double length, int shift) {
  const double x = marker.at / length;
  const Markup sign =
      element("circle", {{"cx", share(x)}, {"cy", "-10"}, {"r", "9"}}, {}) +
      element("text", {{"x", share(x)}, {"y", "-6"}, {"text-anchor", "middle"}}, marker.sign);
  return element("g", {{"class", "marker"}},
                 element("title", marker.meaning) + stroke("", x, 0, x, 1) +
                     element("g", {{"transform", concat("translate(", shift, ')')}}, sign));
}

struct Caption {
  std::string title;
  std::string unit;
  std::string summary;
  Markup legend;
};

Markup framed(const Caption& caption, const Markup& drawing, bool is_low) {
  const std::string unit = caption.unit.empty() ? "" : concat(" (", caption.unit, ')');
  const Markup words = element("span", element("b", caption.title) + unit) +
                       element("span", {{"class", "detail"}}, caption.summary) +
                       element("span", {{"class", "legend"}}, caption.legend);
  const Markup plot = element("svg",
                              {{"class", "plot"},
                               {"role", "img"},
                               {"aria-label", concat(caption.title, ": ", caption.summary)}},
                              drawing);
  return element("figure", {{"class", is_low ? "low" : ""}},
                 element("figcaption", words) + element("div", {{"class", "frame"}}, plot));
}

}  // namespace

Markup time_plot(const story::Chart& chart, double length, const std::vector<Marker>& markers,
                 bool is_low) {
  if (chart.lines.empty() || length <= 0) return {};
  const Scale scale = scale_up(chart, is_low ? 2 : 4);
  Markup curves;
  Markup legend;
  for (size_t i = 0; i < chart.lines.size(); ++i) {
    const story::Line& line = chart.lines[i];
    const std::string kind = concat("line line", i % kLineStyles);
    if (i == 0) {
      curves += element(
          "path", {{"class", "area line0"}, {"d", outline(line.steps, length, scale.top, true)}},
          {});
    }
    curves +=
        element("path", {{"class", kind}, {"d", outline(line.steps, length, scale.top, false)}},
                element("title", line.name));
    if (chart.lines.size() > 1) legend += legend_key(kind, line.name);
  }
  Markup drawing = axis_across(story::scale_for(length, Unit::seconds, kMostStepsAcross), length) +
                   axis_up(scale);
  drawing += element(
      "svg",
      {{"viewBox", "0 0 1000 1000"}, {"preserveAspectRatio", "none"}, {"overflow", "visible"}},
      curves);
  const bool shows_limit = chart.limit && chart.limit->value <= scale.top;
  if (shows_limit) {
    const double y = 1 - chart.limit->value / scale.top;
    drawing += stroke("limit", 0, y, 1, y);
  }
  for (size_t i = 0; i < markers.size(); ++i)
    drawing += marker_at(markers[i], length, sign_shift(markers, i, length));
  return framed(
      {chart.title, scale.unit, chart.summary, legend + limit_key(chart.limit, shows_limit)},
      drawing, is_low);
}

Markup histogram(const Histogram& spread) {
  if (spread.values.empty()) return {};
  constexpr size_t kBinsInAStep = 8;
  const double most = std::ranges::max(spread.values);
  const bool shows_limit = story::has_room_for(spread.limit, most);
  const Scale across =
      story::scale_for(std::max(most, shows_limit ? spread.limit->value : 0), spread.unit, 4);
  std::vector<size_t> bins((across.ticks().size() - 1) * kBinsInAStep);
  const auto count = static_cast<double>(bins.size());
  for (const double value : spread.values)
    ++bins[static_cast<size_t>(std::clamp(value / across.top * count, 0.0, count - 1))];
  const Scale up = story::scale_for(std::max<double>(std::ranges::max(bins), 4), Unit::count, 4);

  Markup drawing = axis_across(across, across.top) + axis_up(up);
  for (size_t i = 0; i < bins.size(); ++i) {
    if (bins[i] == 0) continue;
    // One outlier among thousands must still be seen.
    const double height = std::max(bins[i] / up.top, 0.03);
    const std::string meaning =
        concat(bins[i], " from ", story::amount(i / count * across.top, spread.unit), " to ",
               story::amount((i + 1) / count * across.top, spread.unit));
    drawing += element("rect",
                       {{"class", "bin"},
                        {"x", share(i / count)},
                        {"y", share(1 - height)},
                        {"width", share(1 / count)},
                        {"height", share(height)}},
                       element("title", meaning));
  }
  if (shows_limit) {
    const double x = spread.limit->value / across.top;
    drawing += stroke("limit", x, 0, x, 1);
  }
  return framed({spread.title, "", spread.summary, limit_key(spread.limit, shows_limit)}, drawing,
                false);
}

Markup bar_chart(const BarChart& chart) {
  if (chart.bars.empty()) return {};
  const double full =
      chart.full.value_or(std::ranges::max(chart.bars, {}, &Bar::value).value.value_or(0));
  const auto part = [full](double value) { return full > 0 ? value / full : 0; };
  Markup rows;
  for (const Bar& bar : chart.bars) {
    rows += element("div", element("span", bar.name) +
                               (bar.value ? meter(part(*bar.value), part(bar.striped)) : Markup()) +
                               element("span", {{"class", "value"}}, bar.text));
  }
  Markup all = element("div", {{"class", "bars"}}, rows);
  if (!chart.striped_name.empty()) {
    all += element("p", {{"class", "legend"}},
                   element("span", meter(1) + chart.solid_name) +
                       element("span", meter(1, 1) + chart.striped_name));
  }
  return all;
}

}  // namespace pinfold::html
