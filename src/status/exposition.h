// Prometheus' text format, version 0.0.4.
#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace pinfold::status {

inline constexpr const char* kContentType = "text/plain; version=0.0.4; charset=utf-8";

class LabelSet {
 public:
  // These labels and one more. Whatever bytes `value` holds, it stays one bounded value.
  [[nodiscard]] LabelSet with(std::string_view name, std::string_view value) const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// A figure in Prometheus' base units, or an unknown one.
struct Figure {
  template <typename T>
  requires std::is_arithmetic_v<T> Figure(T number) : value(static_cast<double>(number)) {}
  Figure(Bytes size) : Figure(size.count) {}
  Figure(Duration span) : Figure(seconds(span)) {}
  template <typename T>
  Figure(const std::optional<T>& figure) : value(figure ? Figure(*figure).value : std::nullopt) {}

  std::optional<double> value;
};

// Samples can be added in any order, and an unknown figure adds none. Names and help are literals.
class Exposition {
 public:
  void gauge(std::string_view name, std::string_view help, const LabelSet& labels, Figure figure);
  void counter(std::string_view name, std::string_view help, const LabelSet& labels, Figure figure);

  [[nodiscard]] std::string text() const;

 private:
  void add(std::string_view type, std::string_view name, std::string_view help,
           const LabelSet& labels, Figure figure);

  std::map<std::string_view, std::string> families_;  // each one's lines, by name
};

}  // namespace pinfold::status
