#include <unistd.h>

#include <functional>

#include "cli/commands.h"
#include "cli/tools/own_jobs.h"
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

Status show_live(const std::function<status::Snapshot()>& look, Duration interval) {
  Screen screen = TRY(Screen::take());
  const Palette palette(STDOUT_FILENO);
  status::Snapshot before;
  do {
    status::Snapshot now = look();
    TRY(screen.draw(status::top_frame(before, now, palette)));
    before = std::move(now);
  } while (screen.wait(uptime() + interval) == Screen::Event::redraw);
  return {};
}

Status show_once(const status::Snapshot& now) {
  return print(status::top_frame({}, now, Palette(STDOUT_FILENO)));
}

status::Snapshot snapshot_of(const status::Running& own) {
  status::Snapshot snapshot{.is_one_users = true};
  for (const job::Listing& job : own.jobs) snapshot.jobs.push_back({job});
  return snapshot;
}

Result<int> show_own_jobs(const Config& config, bool once, Duration interval) {
  if (once) {
    const status::Running own = own_jobs(config);
    TRY(show_once(snapshot_of(own)));
    return say_troubles(own);
  }
  const auto look = [&config] {
    const status::Running own = own_jobs(config);
    status::Snapshot snapshot = snapshot_of(own);
    if (!own.troubles.empty()) snapshot.sources["jobs"] = own.troubles.front();
    return snapshot;
  };
  TRY(show_live(look, interval));
  return 0;
}

}  // namespace

Result<int> top_command(Arguments arguments) {
  Parser parser(
      {"top [OPTION]...",
       "Shows this host live: which job has which cores, memory and devices, how much\n"
       "of them it uses, and which jobs are stuck. An ordinary user gets their own jobs,\n"
       "and with a delivery directory also those on other hosts. Press q to leave.",
       {"pinfold top", "ssh node7 pinfold top --once"}});
  bool once = false;
  Duration interval = 2s;
  parser.flag("once", "print the view once, as it does without a terminal", once);
  parser.option("interval", "DURATION", "between two views (2s)", interval, parse_refresh);
  const Config config = TRY(parser.parse(arguments)).config;
  once = once || !is_terminal(STDOUT_FILENO);
  if (is_host_closed(config)) return show_own_jobs(config, once, interval);

  const auto host = TRY(job::Host::open(config));
  if (once) {
    TRY(show_once(status::take_snapshot(*host, status::read_gpus_once(config))));
  } else {
    status::GpuFeed gpus(config, interval);
    TRY(show_live([&] { return status::take_snapshot(*host, gpus.newest(500ms)); }, interval));
  }
  return 0;
}

}  // namespace pinfold::cli
