// Figures as people read them. What is unknown is a dash.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "base/units.h"
#include "terminal/colour.h"

namespace pinfold {

inline constexpr const char* kUnknownFigure = "-";

template <typename T>
[[nodiscard]] std::string shown(const std::optional<T>& figure) {
  return figure ? concat(*figure) : kUnknownFigure;
}
[[nodiscard]] std::string shown(const std::optional<Duration>& span);
[[nodiscard]] std::string shown(const std::optional<double>& figure, int digits);
[[nodiscard]] std::string shown_size(const std::optional<uint64_t>& count);  // of bytes
// Safe for a terminal, whoever wrote it.
[[nodiscard]] std::string shown_text(std::string_view text, size_t limit = 60);

// Unknown where either is, or the whole is nothing.
[[nodiscard]] std::optional<double> ratio(std::optional<double> part, std::optional<double> whole);
[[nodiscard]] std::optional<double> ratio(std::optional<Bytes> part, std::optional<Bytes> whole);
[[nodiscard]] std::string percent(std::optional<double> fraction);
// "[#####...............]  25%".
[[nodiscard]] std::string bar(std::optional<double> fraction, const Palette& palette);

}  // namespace pinfold
