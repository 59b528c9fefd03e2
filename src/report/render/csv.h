// The cells of a CSV file. What is unknown is empty.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pinfold::render {

[[nodiscard]] std::string csv_cell(std::string_view bytes);
[[nodiscard]] std::string csv_cell(const std::optional<uint64_t>& count);
[[nodiscard]] std::string csv_cell(const std::optional<double>& amount);

}  // namespace pinfold::render
