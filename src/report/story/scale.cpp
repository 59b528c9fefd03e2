#include "report/story/scale.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "report/moments.h"

namespace pinfold::story {
namespace {

// Within the range of Bytes.
constexpr double kMostBytes = 1e19;

std::string without_zeros(double value, int digits) {
  std::string text = fixed(value, digits);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

// The least of 1, 2 or 5 times a power of ten that is at least `least`.
double decimal_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least * (1 - 1e-9)) return factor * power;
  }
  return 10 * power;
}

Scale size_scale(double highest, double least_step, std::string_view suffix) {
  Scale scale{.step = std::exp2(std::ceil(std::log2(std::max(least_step, 1.0))))};
  constexpr const char* kNames[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t power = 0;
  for (; power + 1 < std::size(kNames) && highest >= 1024 * scale.divisor; ++power)
    scale.divisor *= 1024;
  scale.unit = concat(kNames[power], suffix);
  return scale;
}

Scale time_scale(double least_step) {
  constexpr double kDay = 86400;
  if (least_step <= 1) return {.step = decimal_step(least_step), .unit = "s"};
  for (const double step : {2, 5, 10, 15, 30}) {
    if (step >= least_step) return {.step = step, .unit = "s"};
  }
  for (const double step : {1, 2, 5, 10, 15, 30}) {
    if (step * 60 >= least_step) return {.step = step * 60, .divisor = 60, .unit = "min"};
  }
  for (const double step : {1, 2, 3, 6, 12}) {
    if (step * 3600 >= least_step) return {.step = step * 3600, .divisor = 3600, .unit = "h"};
  }
  return {
      .step = decimal_step(std::max(least_step / kDay, 1.0)) * kDay, .divisor = kDay, .unit = "d"};
}

}  // namespace

std::string amount(double value, Unit unit) {
  const Bytes size{static_cast<uint64_t>(std::clamp(std::round(value), 0.0, kMostBytes))};
  switch (unit) {
    case Unit::bytes:
      return to_string(size);
    case Unit::bytes_per_second:
      return concat(size, "/s");
    case Unit::percent:
      return fixed(value, 0) + '%';
    case Unit::seconds:
      return format_duration(accounting::span_of_seconds(value));
    case Unit::count:
      break;
  }
  return without_zeros(value, 1);
}

std::vector<double> Scale::ticks() const {
  std::vector<double> all;
  for (unsigned i = 0; i * step <= top + step / 2; ++i) all.push_back(i * step);
  return all;
}

std::string Scale::number(double value) const {
  double figure = value / divisor;
  if (top / divisor < 1e5) return without_zeros(figure, 3);
  // An axis has room for five characters.
  std::string suffix;
  for (const char next : std::string_view("kMGTPE")) {
    if (figure < 1000) break;
    figure /= 1000;
    suffix = next;
  }
  return without_zeros(figure, 1) + suffix;
}

std::string Scale::label(double value) const {
  if (unit == "min" && value > 0 && std::fmod(value, 3600) == 0)
    return fixed(value / 3600, 0) + " h";
  return concat(number(value), unit.empty() || unit == "%" ? "" : " ", unit);
}

Scale scale_for(double highest, Unit unit, unsigned most_steps) {
  if (!std::isfinite(highest) || highest <= 0) highest = 1;
  const double least_step = std::max(highest / most_steps, 0.001);
  Scale scale{.step = decimal_step(least_step)};
  if (unit == Unit::bytes) scale = size_scale(highest, least_step, "");
  if (unit == Unit::bytes_per_second) scale = size_scale(highest, least_step, "/s");
  if (unit == Unit::seconds) scale = time_scale(least_step);
  if (unit == Unit::percent) scale.unit = "%";
  scale.top = std::ceil(highest / scale.step - 1e-9) * scale.step;
  return scale;
}

}  // namespace pinfold::story
