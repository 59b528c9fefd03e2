#include "terminal/output.h"

#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "base/fd.h"
#include "base/text.h"

namespace pinfold {
namespace {

// Of the UTF-8 character that `text` starts with. Our text is UTF-8 whatever the user's locale.
size_t columns_of_first(std::string_view text) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  wchar_t character = 0;
  mbstate_t state{};
  const bool whole = mbrtowc(&character, text.data(), text.size(), &state) <= text.size();
  const int width = whole ? wcwidth(character) : -1;
  uselocale(before);
  return width < 0 ? 1 : width;
}

// On a terminal. Colours, which run from ESC to "m", take no room.
size_t columns(std::string_view text) {
  size_t count = 0;
  bool in_colour = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    const auto byte = static_cast<unsigned char>(text.front());
    if (byte == '\033') in_colour = true;
    if (!in_colour && byte < 0x80) ++count;
    if (!in_colour && byte >= 0xc0) count += columns_of_first(text);
    if (byte == 'm') in_colour = false;
  }
  return count;
}

}  // namespace

Status print(std::string_view text) {
  return write_all(STDOUT_FILENO, text, "standard output");
}

void say(std::string_view message) {
  write_all(STDERR_FILENO, concat("pinfold: ", message, '\n'), "standard error").ignore();
}

std::string table(const Rows& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(widths[i] - columns(row[i]) + 2, ' ');
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace pinfold
