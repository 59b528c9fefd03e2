// Colour for output that people read: only on a terminal, and never with NO_COLOR.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "base/text.h"

namespace pinfold {

// The values are the terminal's own codes.
enum class Colour { bold = 1, faint, red = 31, green, yellow, blue, magenta, cyan };

// Whether `fd` is a terminal that understands escape sequences.
[[nodiscard]] inline bool is_terminal(int fd) {
  const char* kind = std::getenv("TERM");
  return isatty(fd) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

class Palette {
 public:
  // Paints nothing.
  Palette() = default;
  // For text that goes to `fd`. By the convention, an empty NO_COLOR is an unset one.
  explicit Palette(int fd) {
    const char* refusal = std::getenv("NO_COLOR");
    on_ = is_terminal(fd) && (refusal == nullptr || *refusal == '\0');
  }

  // table() gives the escape sequences no width, so cells can be painted.
  [[nodiscard]] std::string paint(Colour colour, std::string_view text) const {
    if (!on_ || text.empty()) return std::string(text);
    return concat("\033[", static_cast<int>(colour), 'm', text, "\033[0m");
  }

 private:
  bool on_ = false;
};

}  // namespace pinfold
