#include "terminal/screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "base/text.h"
#include "terminal/output.h"

namespace pinfold {
namespace {

// The alternate screen, with no cursor, and with long lines cut by the terminal and not wrapped.
constexpr std::string_view kTakeOver = "\033[?1049h\033[?25l\033[?7l";
constexpr std::string_view kGiveBack = "\033[?7h\033[?25h\033[?1049l";
constexpr std::string_view kHome = "\033[H";
constexpr std::string_view kClearLine = "\033[2K";
constexpr std::string_view kClearBelow = "\033[J";

}  // namespace

Result<Screen> Screen::take() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH}) {
    sigaddset(&signals, signal);
  }
  Screen screen{Fd(signalfd(-1, &signals, SFD_CLOEXEC))};
  if (!screen.signals_) return os_error("wait for signals");
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  screen.enter();
  return screen;
}

Screen::~Screen() {
  if (signals_) leave();
}

void Screen::enter() {
  if (termios settings{}; tcgetattr(STDIN_FILENO, &settings) == 0) {
    keyboard_ = settings;
    settings.c_lflag &= ~(ICANON | ECHO);
    settings.c_cc[VMIN] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  }
  print(kTakeOver).ignore();
}

void Screen::leave() const {
  print(kGiveBack).ignore();
  if (keyboard_) tcsetattr(STDIN_FILENO, TCSANOW, &*keyboard_);
}

Status Screen::draw(std::string_view frame) const {
  winsize size{};
  const size_t height = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_row : 0;
  if (frame.ends_with('\n')) frame.remove_suffix(1);
  std::vector<std::string_view> lines = split(frame, '\n');
  std::string more;
  if (height > 0 && lines.size() > height) {
    more = concat("... and ", lines.size() - height + 1, " more lines, which --once prints");
    lines.resize(height);
    lines.back() = more;
  }
  // Clearing below from the end of a full line would take its last character too.
  const std::string below = lines.size() == height ? "" : concat('\n', kClearBelow);
  return print(concat(kHome, kClearLine, join(lines, concat('\n', kClearLine)), below));
}

Screen::Event Screen::wait(Duration deadline) {
  pollfd sources[] = {{signals_.get(), POLLIN}, {keyboard_ ? STDIN_FILENO : -1, POLLIN}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - uptime());
  poll(sources, std::size(sources),
       static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX)));
  if (signalfd_siginfo signal{};
      sources[0].revents != 0 && read(signals_.get(), &signal, sizeof signal) > 0) {
    if (signal.ssi_signo == SIGWINCH) return Event::redraw;
    if (signal.ssi_signo != SIGTSTP) return Event::quit;
    leave();
    raise(SIGSTOP);
    enter();
    return Event::redraw;
  }
  if (sources[1].revents == 0) return Event::redraw;
  char keys[64];
  const ssize_t count = read(STDIN_FILENO, keys, sizeof keys);
  return count <= 0 || std::count(keys, keys + count, 'q') > 0 ? Event::quit : Event::redraw;
}

}  // namespace pinfold
