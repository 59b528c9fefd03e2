#include "terminal/figures.h"

#include <algorithm>
#include <cmath>

namespace pinfold {

std::string shown(const std::optional<Duration>& span) {
  return span ? format_duration(*span) : kUnknownFigure;
}

std::string shown(const std::optional<double>& figure, int digits) {
  return figure ? fixed(*figure, digits) : kUnknownFigure;
}

std::string shown_size(const std::optional<uint64_t>& count) {
  return shown(count ? std::optional(Bytes{*count}) : std::nullopt);
}

std::string shown_text(std::string_view text, size_t limit) {
  return text.empty() ? kUnknownFigure : printable(text, limit);
}

std::optional<double> ratio(std::optional<double> part, std::optional<double> whole) {
  if (!part || !whole || *whole <= 0) return std::nullopt;
  return *part / *whole;
}

std::optional<double> ratio(std::optional<Bytes> part, std::optional<Bytes> whole) {
  if (!part || !whole) return std::nullopt;
  return ratio(static_cast<double>(part->count), static_cast<double>(whole->count));
}

std::string percent(std::optional<double> fraction) {
  return fraction ? fixed(*fraction * 100, 0) + '%' : kUnknownFigure;
}

std::string bar(std::optional<double> fraction, const Palette& palette) {
  constexpr size_t kWidth = 20;
  const size_t filled = std::round(std::clamp(fraction.value_or(0), 0.0, 1.0) * kWidth);
  const std::string figure = percent(fraction);
  return concat('[', palette.paint(Colour::cyan, std::string(filled, '#')),
                palette.paint(Colour::faint, std::string(kWidth - filled, fraction ? '.' : ' ')),
                "] ", std::string(4 - std::min<size_t>(figure.size(), 4), ' '), figure);
}

}  // namespace pinfold
