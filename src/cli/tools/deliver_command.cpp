// deliver, and the process behind delivery::start_deliverer().
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "base/log.h"
#include "base/text.h"
#include "cgroup/root.h"
#include "cli/commands.h"
#include "delivery/deliverer.h"
#include "delivery/send/sender.h"
#include "helper/caller.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

Status enqueue_file(const delivery::Outbox& outbox, const std::string& path) {
  std::ifstream file(path);
  if (!file) return os_error("open", path);
  std::string line;
  for (uint64_t number = 1; std::getline(file, line); ++number) {
    if (const auto report = report::decode(line)) {
      TRY(outbox.waiting.put(*report, line));
    } else {
      say(concat(path, ':', number, ": skipped, since it is not a report"));
    }
  }
  return file.bad() ? Status(os_error("read", path)) : Status();
}

}  // namespace

Result<int> deliver_command(Arguments arguments) {
  Parser parser(
      {"deliver [FILE...]",
       "Offers every undelivered report to the site's directory or hook now, also those that it\n"
       "has refused, after adding the reports in each FILE. Exits with 1 if some remain; they\n"
       "are kept. Pinfold delivers by itself, so this is for after a repair.",
       {"pinfold deliver", "zcat reports.jsonl.2.gz | pinfold deliver /dev/stdin"},
       Operands::anywhere});
  const auto [config, files] = TRY(parser.parse(arguments));
  if (!config.delivery.has_target()) {
    return Error{"no delivery target is set", "set directory or hook in the [delivery] table"};
  }
  // An ignored SIGCHLD is inherited, and would hide the hook's status.
  std::signal(SIGCHLD, SIG_DFL);
  const delivery::Outbox outbox = TRY(delivery::Outbox::open(config.spool_dir));
  for (const std::string& file : files) TRY(enqueue_file(outbox, file));

  delivery::Sender sender(outbox);
  const Status refused = sender.send_refused(config.delivery, delivery::Fresh::wait);
  const Status waiting = sender.send_waiting(config.delivery);
  if (!refused) say(refused.error().text());
  if (!waiting) say(waiting.error().text());
  const delivery::Backlog left = TRY(delivery::count_backlog(config.spool_dir));
  TRY(delivery::start_deliverer(config));
  TRY(print(concat(counted(sender.delivered(), "report"), " delivered, ", left.waiting,
                   " waiting, ", left.refused, " refused\n")));
  return waiting && left.refused == 0 ? 0 : 1;
}

Result<int> deliverer_command(Arguments arguments) {
  const helper::Caller caller;
  Parser parser({"deliverer", "Delivers reports until none waits. Pinfold runs this itself."});
  // A helper's environment is bare, so it cannot work out a user's default directories.
  std::string spool_dir;
  bool background = false;
  parser.option("spool-dir", "DIR", "the spool_dir to deliver from", spool_dir);
  parser.flag("background", "go on in a process that nobody waits for", background);
  auto invocation = parser.parse(arguments);
  if (!invocation) return caller.answer(invocation.error()).error();
  Config config = std::move(invocation->config);
  if (!spool_dir.empty()) config.spool_dir = spool_dir;
  if (background) {
    TRY(helper::Caller::fork_away());
    caller.hang_up();
  }

  if (const auto root = cgroup::locate_root(config.cgroup_root, cgroup::Delegation::forbidden)) {
    log::if_failed(cgroup::move_to_supervisors(*root, getpid()),
                   "the deliverer stays in its own cgroup");
  }
  const Status served = delivery::serve(std::move(config));
  log::if_failed(served, "the deliverer stops");
  TRY(served);
  return 0;
}

}  // namespace pinfold::cli
