// pinfold publish: its options, its rounds and its saved backlog.
#include "execd_plugin/slurm/publish/command.h"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/file_lock.h"
#include "base/log.h"
#include "base/text.h"
#include "execd_plugin/slurm/publish/publisher.h"
#include "log/syslog.h"
#include "report/moments.h"
#include "terminal/output.h"

namespace pinfold::slurm {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPauseBetweenRounds = 5s;
constexpr Duration kSaveEvery = 30s;
constexpr size_t kLargestBacklog = 1 << 30;
constexpr int kExitSomeWait = 1;

struct PublishOptions {
  Publisher::Settings settings;
  std::string since;
  bool once = false;
  std::string directory;
  std::string state_dir;
};

Result<SummaryFormat> parse_format(std::string_view text) {
  if (text == "pinfold") return SummaryFormat::pinfold;
  if (text == "jobstats") return SummaryFormat::jobstats;
  return Error{"invalid format " + quote(text), "choose pinfold or jobstats", EINVAL};
}

Result<PublishOptions> read_options(cli::Arguments arguments) {
  cli::Parser parser(
      {"publish [OPTION]... [DIRECTORY]",
       "Follows the delivery directory, joins the reports of each Slurm job, and writes the whole\n"
       "job's summary to its AdminComment in slurmdbd. Run it as root, on one host that can reach\n"
       "slurmdbd. It can be stopped at any moment, and goes on where it was.",
       {"systemctl enable --now pinfold-publish", "pinfold publish --once --format jobstats"},
       cli::Operands::anywhere});
  PublishOptions options;
  Publisher::Settings& settings = options.settings;
  parser.option("format", "NAME", "of the summaries: pinfold or jobstats", settings.format,
                parse_format);
  parser.option("cluster", "NAME", "whose jobs to publish, if not slurm.conf's", settings.cluster);
  parser.option("since", "TIME", "leave out jobs that ended before: 2026-01-05, or 7d ago",
                options.since, [](const std::string& text) {
                  return accounting::parse_moment(text, std::chrono::system_clock::now());
                });
  parser.option("delay", "TIME", "leave a job alone for this long after its end (30s)",
                settings.delay, parse_duration);
  parser.option("wait", "TIME", "wait this long after its end for missing reports (5m)",
                settings.wait, parse_duration);
  parser.flag("once", "publish what is ready, and exit; with 1 if some jobs wait", options.once);
  const auto [config, operands] = TRY(parser.parse(arguments));
  if (operands.size() > 1) return parser.misuse("give one directory");
  options.directory = operands.empty() ? config.delivery.directory : operands.front();
  if (options.directory.empty()) {
    return Error{"no delivery directory is set",
                 "set directory in the [delivery] table as the nodes have it, or name one"};
  }
  options.state_dir = config.state_dir;
  if (settings.cluster.empty()) settings.cluster = TRY(cluster_name());
  if (settings.cluster.starts_with('.') || settings.cluster.find('/') != std::string::npos) {
    return parser.misuse("invalid cluster name " + quote(settings.cluster));
  }
  return options;
}

Result<Backlog> load_backlog(const Directory& saved, const std::string& name) {
  const auto text = saved.read(name, kLargestBacklog);
  if (!text && text.error().code == ENOENT) return Backlog{};
  if (!text) return text.error();
  Result<Backlog> backlog = decode_backlog(*text);
  if (backlog) return backlog;
  const Error error = backlog.error().during(saved.path_of(name));
  if (error.code == ENOTSUP) return error;
  log::warning(error.cause + "; all reports are read again");
  return Backlog{};
}

class Rounds {
 public:
  Rounds(const PublishOptions& options, Directory saved, Backlog backlog)
      : name_(options.settings.cluster),
        saved_(std::move(saved)),
        backlog_(std::move(backlog)),
        inbox_(options.directory, {options.settings.cluster, options.since}, backlog_),
        publisher_(options.settings, inbox_, backlog_) {}

  Result<int> run_once() {
    Status done;
    do {
      done = run_round();
    } while (done && !reading_.is_caught_up);
    TRY(save());
    TRY(done);
    const auto waiting = std::ranges::count_if(
        backlog_.jobs, [](const auto& entry) { return !entry.second.awaits_late_report; });
    TRY(print(concat(counted(publisher_.written(), "summary", "summaries"), " written, ",
                     counted(waiting, "job"), " waiting\n")));
    return waiting > 0 || reading_.unreadable_files > 0 ? kExitSomeWait : 0;
  }

  // Returns only where the cluster has no database.
  Error run_for_ever() {
    for (Duration saved_at = uptime();;) {
      const Status done = run_round();
      if (done.failed_as(ErrorKind::gone)) return done.error();
      log::if_failed(done, "summaries wait");
      if (has_changed_ && uptime() - saved_at >= kSaveEvery) {
        log::if_failed(save(), "after a restart, reports are read again");
        saved_at = uptime();
      }
      if (!done || reading_.is_caught_up) std::this_thread::sleep_for(kPauseBetweenRounds);
    }
  }

 private:
  // Two of us take turns, so that neither writes a summary that lacks what the other has seen.
  Status run_round() {
    const std::string lock_name = concat('.', name_, ".lock");
    const FileLock turn = TRY(FileLock::take(saved_, lock_name));
    // While slurmdbd is down, reports wait in their files and not in our memory.
    if (is_reachable_) reading_ = TRY(inbox_.read());
    const Result<size_t> seen = publisher_.publish_due(is_reachable_ && reading_.is_caught_up);
    is_reachable_ = static_cast<bool>(seen);
    has_changed_ = has_changed_ || reading_.lines > 0 || (seen && *seen > 0);
    return seen ? Status() : seen.error();
  }

  Status save() {
    TRY(saved_.replace(name_, encode_backlog(backlog_), 0600));
    has_changed_ = false;
    return {};
  }

  std::string name_;
  Directory saved_;
  Backlog backlog_;
  Inbox inbox_;
  Publisher publisher_;
  Inbox::Reading reading_;
  bool is_reachable_ = true;
  bool has_changed_ = false;
};

}  // namespace

Result<int> publish_command(cli::Arguments arguments) {
  const PublishOptions options = TRY(read_options(arguments));
  log::to_syslog_and_stderr();
  // A round lasts as long as slurmdbd takes, and a pinfold-tools that keeps a lock is killed.
  prctl(PR_SET_NAME, "pinfold-publish");
  std::signal(SIGPIPE, SIG_IGN);
  Directory saved =
      TRY(TRY(Directory::ensure_for_owner(options.state_dir, 0755)).ensure_child("publish", 0700));
  Backlog backlog = TRY(load_backlog(saved, options.settings.cluster));
  Rounds rounds(options, std::move(saved), std::move(backlog));
  if (options.once) return rounds.run_once();
  return rounds.run_for_ever();
}

}  // namespace pinfold::slurm
