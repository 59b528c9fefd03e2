// The terminal, taken over for a live view and given back as it was: also after a signal that ends
// the program, and for as long as Ctrl-Z has stopped it.
#pragma once

#include <termios.h>

#include <optional>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"

namespace pinfold {

class Screen {
 public:
  // Standard output must be a terminal.
  static Result<Screen> take();
  Screen(Screen&&) noexcept = default;
  Screen& operator=(Screen&&) = delete;
  ~Screen();

  // Shows as much of `frame` as fits.
  Status draw(std::string_view frame) const;

  enum class Event { redraw, quit };
  // Returns at the uptime `deadline`, or sooner for a key, a signal or a new size.
  [[nodiscard]] Event wait(Duration deadline);

 private:
  explicit Screen(Fd signals) : signals_(std::move(signals)) {}
  void enter();
  void leave() const;

  Fd signals_;
  std::optional<termios> keyboard_;  // its own settings, if standard input is one
};

}  // namespace pinfold
