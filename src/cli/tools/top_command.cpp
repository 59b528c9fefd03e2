#include <unistd.h>

#include "cli/commands.h"
#include "status/gpu_feed.h"
#include "status/top_frame.h"
#include "terminal/output.h"
#include "terminal/screen.h"

namespace pinfold::cli {
namespace {

using namespace std::chrono_literals;

Result<Duration> parse_refresh(std::string_view text) {
  const Duration span = TRY(parse_duration(text));
  if (span >= 100ms && span <= 1h) return span;
  return Error{concat("the interval ", quote(text), " is out of range"),
               "give one from 100ms to 1h"};
}

Status show_live(const job::Host& host, Duration interval) {
  status::GpuFeed gpus(host.config(), interval);
  Screen screen = TRY(Screen::take());
  const Palette palette(STDOUT_FILENO);
  status::Snapshot before;
  do {
    status::Snapshot now = status::take_snapshot(host, gpus.newest(500ms));
    TRY(screen.draw(status::top_frame(before, now, palette)));
    before = std::move(now);
  } while (screen.wait(uptime() + interval) == Screen::Event::redraw);
  return {};
}

}  // namespace

Result<int> top_command(Arguments arguments) {
  Parser parser({"top [OPTION]...",
                 "Shows this host live: which job has which cores, memory and devices, how much\n"
                 "of them it uses, and which jobs are stuck. Press q to leave.",
                 {"pinfold top", "ssh node7 pinfold top --once"}});
  bool once = false;
  Duration interval = 2s;
  parser.flag("once", "print the view once, as it does without a terminal", once);
  parser.option("interval", "DURATION", "between two views (2s)", interval, parse_refresh);
  const auto host = TRY(job::Host::open(TRY(parser.parse(arguments)).config));

  if (once || !is_terminal(STDOUT_FILENO)) {
    const auto readings = status::read_gpus_once(host->config());
    TRY(print(
        status::top_frame({}, status::take_snapshot(*host, readings), Palette(STDOUT_FILENO))));
  } else {
    TRY(show_live(*host, interval));
  }
  return 0;
}

}  // namespace pinfold::cli
