// The figures of resource/figures.h that have a column in CSV.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "resource/figures.h"

namespace pinfold::accounting {

struct FigureColumn {
  size_t position = 0;  // from 1, among all columns
  std::string_view name;
  std::array<std::string_view, std::tuple_size_v<figures::Path>> path;  // its unused keys are empty
  bool is_integer = false;
};

inline constexpr size_t kFigureColumnCount = [] {
  size_t count = 0;
  figures::for_each([&](const auto&, const figures::Names& names) {
    if (!names.csv.name.empty()) ++count;
  });
  return count;
}();

// In the order of their positions. A throw here is an error at compile time.
inline constexpr auto kFigureColumns = [] {
  std::array<FigureColumn, kFigureColumnCount> columns;
  size_t count = 0;
  figures::for_each([&]<typename Row>(const Row&, const figures::Names& names) {
    using Value = typename Row::Value;
    if (names.csv.name.empty()) return;
    const bool is_integer = std::is_same_v<Value, Bytes> || std::is_same_v<Value, uint64_t>;
    const bool is_real = std::is_same_v<Value, Duration> || std::is_same_v<Value, double>;
    if (!figures::IsSaved<Row> || !(is_integer || is_real)) {
      throw std::logic_error("only a number in a report can have a CSV column");
    }
    FigureColumn& column = columns[count++];
    column = {names.csv.position, names.csv.name, {}, is_integer};
    for (size_t i = 0; i < column.path.size() && names.json[i] != nullptr; ++i) {
      column.path[i] = names.json[i];
    }
  });
  std::sort(columns.begin(), columns.end(),
            [](const auto& one, const auto& other) { return one.position < other.position; });
  return columns;
}();

// The index in kFigureColumns of the column with this name.
constexpr size_t figure_column(std::string_view name) {
  size_t index = 0;
  while (kFigureColumns.at(index).name != name) ++index;
  return index;
}

}  // namespace pinfold::accounting
