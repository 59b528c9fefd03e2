// Plots in SVG. Only the curves stretch with the page, so the labels keep their size on a phone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/html/markup.h"
#include "report/story/chart.h"

namespace pinfold::html {

using story::Level;
using story::Unit;

// A moment, with a sign of one or two characters that a note explains.
struct Marker {
  double at = 0;
  std::string sign;
  std::string meaning;
};

// Up to three lines, which differ in their dashes. The first has its area filled. The time axis
// runs from 0 to `length` seconds. A low plot is for a figure of less importance.
[[nodiscard]] Markup time_plot(const story::Chart& chart, double length,
                               const std::vector<Marker>& markers = {}, bool is_low = false);

// How many of `values` fall into each part of their range.
struct Histogram {
  std::string title;
  std::string summary;  // in words, beside the title and for a screen reader
  Unit unit = Unit::count;
  std::vector<double> values;
  std::optional<Level> limit;  // left out of the plot if it is far above all values
};
[[nodiscard]] Markup histogram(const Histogram& spread);

struct Bar {
  std::string name;
  std::optional<double> value;
  std::string text;    // the value in words
  double striped = 0;  // the part of `value` that is drawn in stripes, such as waste
};
struct BarChart {
  std::vector<Bar> bars;
  std::optional<double> full;  // the value of a full bar; the largest one if unset
  std::string solid_name;      // these two make a legend
  std::string striped_name;
};
// Bars that lie, each with its name and its value.
[[nodiscard]] Markup bar_chart(const BarChart& chart);

}  // namespace pinfold::html
