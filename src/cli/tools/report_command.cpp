#include <unistd.h>

#include "cli/commands.h"
#include "cli/tools/page_file.h"
#include "cli/tools/report_answers.h"
#include "cli/tools/report_sources.h"
#include "report/read/reader.h"

namespace pinfold::cli {
namespace {

using namespace std::chrono_literals;
using accounting::ReadCounts;

constexpr int kExitIncomplete = 1;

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

// A program that reads JSON or CSV on one host gets no lines of other hosts beside that host's.
Reach reach_of(const ReportQuery& query) {
  if (query.view == ReportQuery::View::sums || !query.filter.outcomes.empty()) return Reach::ended;
  return query.format == render::ReportFormat::table ? Reach::cluster : Reach::host;
}

std::string not_found(const ReportQuery& query, Visibility visibility) {
  const accounting::Filter& filter = query.filter;
  const auto& [config, paths] = query.invocation;
  const std::string& delivered = config.delivery.directory;
  std::vector<std::string> names;
  names.reserve(filter.names.size());
  for (const std::string& name : filter.names) names.push_back(quote(name));
  const bool saw_running = filter.job && reach_of(query) != Reach::ended;
  return concat("found no report of ",
                filter.job ? concat("job ", *filter.job) : "a job named " + join(names, " or "),
                visibility == Visibility::own_jobs ? " among your own" : "",
                saw_running ? "; check the id, and that the job has started"
                            : "; only jobs that have ended were looked at",
                paths.empty() && !delivered.empty() && !saw_running
                    ? ", and only on this host, so try naming " + delivered
                    : "");
}

// A page is passed on without the warnings that came with it.
void note_gaps(const ReportQuery& query, const ReadCounts& counts, Visibility visibility,
               ReportAnswer& answer) {
  if (visibility == Visibility::own_jobs && query.view == ReportQuery::View::sums)
    answer.leave_out("the jobs of other users");
  if (counts.failed_files > 0)
    answer.leave_out("what could not be read of " + counted(counts.failed_files, "file"));
  if (counts.skipped_lines > 0) answer.leave_out(counted(counts.skipped_lines, "faulty line"));
}

}  // namespace

Result<int> report_command(Arguments arguments) {
  const ReportQuery query = TRY(read_report_query(arguments));
  std::optional<PageFile> page;
  if (!query.html.empty()) page = TRY(PageFile::open(query.html));
  ProgressLine progress;
  const auto answer = ReportAnswer::to(query, [&progress] { progress.clear(); });
  accounting::Filter filter = query.filter;
  // A job that ended later may have run in the period.
  if (query.split) filter.until.clear();
  accounting::Reader reader(
      filter, {.take = [&](const accounting::Entry& entry) { return answer->add(entry); },
               .warn =
                   [&](const std::string& warning) {
                     progress.clear();
                     say(warning);
                   },
               .progress = [&](const ReadCounts& read) { progress.update(read); }});
  const Result<Visibility> visibility = read_sources(query.invocation, reach_of(query), reader);
  progress.clear();
  if (!visibility) return visibility.error();
  const ReadCounts& counts = reader.counts();
  if (page) note_gaps(query, counts, *visibility, *answer);
  const std::string text = answer->finish();
  if (!text.empty()) TRY(page ? page->write(text) : print(text));

  if ((filter.job || !filter.names.empty()) && counts.wanted == 0) {
    say(not_found(query, *visibility));
    return kExitIncomplete;
  }
  if (*visibility == Visibility::own_jobs && !filter.job && counts.failed_files == 0)
    say("these are your own jobs; only an admin can read the reports of others");
  if (page && text.empty()) {
    say("there is no report to show, so no page was written; check the filters and the files");
    return kExitIncomplete;
  }
  const bool all_skipped = counts.skipped_lines > 0 && counts.reports == 0;
  return counts.failed_files > 0 || all_skipped ? kExitIncomplete : 0;
}

}  // namespace pinfold::cli
