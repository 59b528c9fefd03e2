#include "report/render/csv.h"

#include "base/text.h"

namespace pinfold::render {

// A spreadsheet runs a cell that begins like a formula, even in quotes, and in many countries it
// splits at semicolons.
std::string csv_cell(std::string_view bytes) {
  std::string text = printable(bytes, 4096);
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of("\",;") == std::string::npos) return text;
  return concat('"', join(split(text, '"'), "\"\""), '"');
}

std::string csv_cell(const std::optional<uint64_t>& count) {
  return count ? concat(*count) : "";
}

std::string csv_cell(const std::optional<double>& amount) {
  if (!amount) return {};
  char digits[64];
  char* end = std::to_chars(digits, std::end(digits), *amount, std::chars_format::fixed, 6).ptr;
  while (end[-1] == '0') --end;
  return {digits, end[-1] == '.' ? end - 1 : end};
}

}  // namespace pinfold::render
