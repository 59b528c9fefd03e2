#include <unistd.h>

#include <cerrno>
#include <set>

#include "cli/commands.h"
#include "cli/tools/report_sources.h"
#include "report/moments.h"
#include "report/read/reader.h"
#include "report/render/formats.h"
#include "report/render/page.h"
#include "report/render/watch_summary.h"

namespace pinfold::cli {
namespace {

using namespace std::chrono_literals;
using accounting::Entry;
using accounting::ReadCounts;

constexpr int kExitIncomplete = 1;
// An array job with more tasks than this is shown as a table.
constexpr size_t kMostPages = 8;

struct Query {
  accounting::Filter filter;
  std::optional<accounting::Key> sum;
  render::ReportFormat format = render::ReportFormat::table;
  Invocation invocation;
};

// An option that may be repeated, and takes words between commas.
void list_option(Parser& parser, const char* name, std::string_view value, std::string_view help,
                 std::vector<std::string>& target, Status (*check)(std::string_view) = nullptr) {
  parser.option(name, value, help, [&target, check, value](const std::string& text) -> Status {
    for (const std::string_view word : split(text, ',')) {
      if (trim(word).empty()) return Error{"a value is empty", concat("give ", value), EINVAL};
      if (check != nullptr) TRY(check(trim(word)));
      target.emplace_back(trim(word));
    }
    return {};
  });
}

Result<Query> read_query(Arguments arguments) {
  Parser parser(
      {"report [OPTION]... [FILE | DIRECTORY]...",
       "Shows what ended jobs used: a page with advice for one job, a table for many, or\n"
       "sums. Reads this host's spool, or the files given (gzipped too; - is the input).\n"
       "An ordinary user gets their own jobs from the spool and the delivery directory.",
       {"pinfold report --job 42", "pinfold report --since 7d --outcome oom,timeout",
        "pinfold report --sum account --since 2026-01-01 --csv /shared/reports"},
       Operands::anywhere});
  Query query;
  accounting::Filter& filter = query.filter;
  const auto moment = [](const std::string& text) {
    return accounting::parse_moment(text, std::chrono::system_clock::now());
  };
  bool json = false;
  bool csv = false;
  parser.option("job", "J[.T]", "this job, with all its tasks or one", filter.job,
                accounting::JobPattern::parse);
  list_option(parser, "user", "NAME,...", "the jobs of these users", filter.users);
  list_option(parser, "account", "NAME,...", "the jobs of these accounts", filter.accounts);
  list_option(parser, "host", "NAME,...", "the reports of these hosts", filter.hosts);
  list_option(parser, "outcome", "WORD,...",
              "ok, failed, oom, timeout, cancelled, lost, exited or signaled", filter.outcomes,
              accounting::check_outcome);
  parser.option("since", "TIME", "ended then or later: 2026-01-05[T09:00] in UTC, or 7d ago",
                filter.since, moment);
  parser.option("until", "TIME", "ended before then", filter.until, moment);
  parser.flag("watched", "jobs in watch mode: whom enforcing would have hit, and how",
              filter.watched);
  parser.option("sum", "KEY", "add up by: user, account or host", query.sum, accounting::parse_key);
  parser.flag("json", "one line of JSON for each report or sum", json);
  parser.flag("csv", "the same as CSV, under a line of names", csv);
  query.invocation = TRY(parser.parse(arguments));

  if (json && csv) return parser.misuse("--json and --csv exclude each other");
  if (!filter.until.empty() && filter.since >= filter.until)
    return parser.misuse("--since is not before --until");
  if (json || csv) query.format = json ? render::ReportFormat::json : render::ReportFormat::csv;
  return query;
}

// A line on the terminal, once the reading has taken a while.
class ProgressLine {
 public:
  void update(const ReadCounts& counts) {
    if (!on_terminal_ || uptime() < due_) return;
    due_ = uptime() + 200ms;
    shown_ = true;
    write(concat("pinfold: read ", counted(counts.reports, "report"), " in ",
                 counted(counts.files, "file")));
  }
  void clear() {
    if (std::exchange(shown_, false)) write("");
  }

 private:
  static void write(const std::string& text) {
    write_all(STDERR_FILENO, concat('\r', text, "\033[K"), "standard error").ignore();
  }

  bool on_terminal_ = is_terminal(STDERR_FILENO);
  Duration due_ = uptime() + 300ms;
  bool shown_ = false;
};

class Answer {
 public:
  Answer(const Query& query, ProgressLine& progress)
      : query_(query),
        progress_(progress),
        list_(query.format, palette_),
        totals_{query.sum.value_or(accounting::Key::user)},
        paged_(query.filter.job && !query.sum && query.format == render::ReportFormat::table) {
    if (query.filter.watched && !paged_ && !query.sum &&
        query.format == render::ReportFormat::table) {
      watched_.emplace();
    }
  }

  Status add(const Entry& entry) {
    if (watched_) {
      watched_->add(entry);
      return {};
    }
    if (query_.sum) {
      totals_.add(entry);
      return {};
    }
    list_.add(entry);
    if (paged_) keep_for_page(entry);
    if (paged_ || !list_.is_due()) return {};
    progress_.clear();
    return print(list_.take());
  }

  std::string rest() {
    if (watched_) return watched_->text();
    if (query_.sum) return render::format_totals(totals_, query_.format, palette_);
    if (paged_) return render::report_pages(accounting::join_runs(std::move(reports_)), palette_);
    return list_.take();
  }

 private:
  void keep_for_page(const Entry& entry) {
    tasks_.insert(entry.id.task);
    auto report = report::decode(entry.line);
    if (report) {
      if (report->started) report->started = entry.started;
      report->ended = entry.ended;
      reports_.push_back(std::move(*report));
    } else {
      progress_.clear();
      say(concat("cannot show a report of job ", entry.id, " as a page: ", report.error().cause));
    }
    paged_ = report && tasks_.size() <= kMostPages;
  }

  const Query& query_;
  ProgressLine& progress_;
  Palette palette_{STDOUT_FILENO};
  render::ReportList list_;
  accounting::Totals totals_;
  bool paged_;
  std::optional<render::WatchSummary> watched_;
  std::set<uint64_t> tasks_;
  std::vector<report::Report> reports_;
};

// A program that reads JSON or CSV on one host gets no lines of other hosts beside that host's.
Reach reach_of(const Query& query) {
  if (query.sum || !query.filter.outcomes.empty()) return Reach::ended;
  return query.format == render::ReportFormat::table ? Reach::cluster : Reach::host;
}

std::string not_found(const Query& query, Visibility visibility) {
  const auto& [config, paths] = query.invocation;
  const std::string& delivered = config.delivery.directory;
  return concat("found no report of job ", *query.filter.job,
                visibility == Visibility::own_jobs ? " among your own" : "",
                "; a job has one once it has ended, on the hosts where it ran",
                paths.empty() && !delivered.empty() ? ", so try naming " + delivered : "");
}

}  // namespace

Result<int> report_command(Arguments arguments) {
  const Query query = TRY(read_query(arguments));
  ProgressLine progress;
  Answer answer(query, progress);
  accounting::Reader reader(query.filter,
                            {.take = [&](const Entry& entry) { return answer.add(entry); },
                             .warn =
                                 [&](const std::string& warning) {
                                   progress.clear();
                                   say(warning);
                                 },
                             .progress = [&](const ReadCounts& read) { progress.update(read); }});
  const Result<Visibility> visibility = read_sources(query.invocation, reach_of(query), reader);
  progress.clear();
  if (!visibility) return visibility.error();
  TRY(print(answer.rest()));

  const ReadCounts& counts = reader.counts();
  if (query.filter.job && counts.wanted == 0) {
    say(not_found(query, *visibility));
    return kExitIncomplete;
  }
  if (*visibility == Visibility::own_jobs && !query.filter.job && counts.failed_files == 0)
    say("these are your own jobs; only an admin can read the reports of others");
  const bool all_skipped = counts.skipped_lines > 0 && counts.reports == 0;
  return counts.failed_files > 0 || all_skipped ? kExitIncomplete : 0;
}

}  // namespace pinfold::cli
