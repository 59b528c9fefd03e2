#include "status/exposition.h"

#include <charconv>
#include <cmath>

#include "base/text.h"

namespace pinfold::status {
namespace {

// With the fewest digits that give the same number back, and sizes without an exponent.
void append_number(std::string& text, double number) {
  char digits[40];
  const bool whole = std::abs(number) <= 0x1p64 && number == std::round(number);
  const auto written =
      whole ? std::to_chars(digits, std::end(digits), number, std::chars_format::fixed)
            : std::to_chars(digits, std::end(digits), number);
  text.append(digits, written.ptr);
}

}  // namespace

LabelSet LabelSet::with(std::string_view name, std::string_view value) const {
  LabelSet more;
  more.text_ = concat(text_, text_.empty() ? "" : ",", name, "=\"");
  for (const char byte : printable(value)) {
    if (byte == '"' || byte == '\\') more.text_ += '\\';
    more.text_ += byte;
  }
  more.text_ += '"';
  return more;
}

void Exposition::gauge(std::string_view name, std::string_view help, const LabelSet& labels,
                       Figure figure) {
  add("gauge", name, help, labels, figure);
}

void Exposition::counter(std::string_view name, std::string_view help, const LabelSet& labels,
                         Figure figure) {
  add("counter", name, help, labels, figure);
}

void Exposition::add(std::string_view type, std::string_view name, std::string_view help,
                     const LabelSet& labels, Figure figure) {
  if (!figure.value || !std::isfinite(*figure.value)) return;
  std::string& lines = families_[name];
  if (lines.empty()) lines = concat("# HELP ", name, ' ', help, "\n# TYPE ", name, ' ', type, '\n');
  lines += name;
  if (!labels.text().empty()) lines.append("{").append(labels.text()).append("}");
  lines += ' ';
  append_number(lines, *figure.value);
  lines += '\n';
}

std::string Exposition::text() const {
  std::string page;
  for (const auto& [name, lines] : families_) page += lines;
  return page;
}

}  // namespace pinfold::status
