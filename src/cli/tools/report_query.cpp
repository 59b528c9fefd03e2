#include "cli/tools/report_query.h"

#include <cerrno>

#include "report/moments.h"

namespace pinfold::cli {
namespace {

constexpr unsigned kUsualWasters = 10;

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

void filter_options(Parser& parser, accounting::Filter& filter) {
  const auto moment = [](const std::string& text) {
    return accounting::parse_moment(text, std::chrono::system_clock::now());
  };
  parser.option("job", "ID", "this job, array or task, such as 42, 42_7 or 42.7", filter.job,
                accounting::JobPattern::parse);
  // A job's name can hold commas.
  parser.option("name", "NAME", "the jobs of this name, in one summary",
                [&filter](const std::string& name) -> Status {
                  if (name.empty()) return Error{"the value is empty", "give NAME", EINVAL};
                  filter.names.push_back(name);
                  return {};
                });
  list_option(parser, "user", "NAME,...", "the jobs of these users", filter.users);
  list_option(parser, "account", "NAME,...", "the jobs of these accounts", filter.accounts);
  list_option(parser, "host", "NAME,...", "the reports of these hosts", filter.hosts);
  list_option(parser, "outcome", "WORD,...",
              "ok, failed, oom, timeout, cancelled, lost, exited or signaled", filter.outcomes,
              accounting::check_outcome);
  parser.option("since", "TIME", "ended then or later: 2026-01-05[T09:00] in UTC, or 7d ago",
                filter.since, moment);
  parser.option("until", "TIME", "ended before then", filter.until, moment);
  parser.flag("watched", "jobs in watch mode: who would have been affected by the limits",
              filter.watched);
}

void sum_options(Parser& parser, ReportQuery& query) {
  parser.option("sum", "KEY,...", "add up by: user, account, host, project, queue, name or month",
                query.keys, accounting::parse_keys);
  parser.flag("split", "divide a job's hours between the periods in which it ran", query.split);
  parser.option("wasters", "[N]", "the 10 or N users, or groups of --sum, that wasted most",
                [&query](const std::string& text) -> Status {
                  query.wasters = kUsualWasters;
                  if (!text.empty()) query.wasters = TRY(parse_count(text));
                  return {};
                });
}

ReportQuery::View view_for(const ReportQuery& query, bool wants_list) {
  using enum ReportQuery::View;
  const accounting::Filter& filter = query.filter;
  if (!query.keys.empty()) return sums;
  if (wants_list) return list;
  if (filter.job) return jobs;
  if (filter.watched) return watched;
  return filter.names.empty() ? list : jobs;
}

}  // namespace

Result<ReportQuery> read_report_query(Arguments arguments) {
  Parser parser(
      {"report [OPTION]... [FILE | DIRECTORY]...",
       "Shows what jobs used: a page with advice for one job, a summary for an array, a table\n"
       "for many, or sums. Reads this host's spool, or the files given (gzipped too; - is the\n"
       "input). An ordinary user gets their own jobs from the spool and the delivery directory.",
       {"pinfold report --job 42", "pinfold report --job 42 --html job.html",
        "pinfold report --since 7d --outcome oom,timeout",
        "pinfold report --sum account,month --split --csv /shared/reports",
        "pinfold report --wasters --since 30d /shared/reports"},
       Operands::anywhere});
  ReportQuery query;
  bool table = false;
  bool json = false;
  bool csv = false;
  filter_options(parser, query.filter);
  sum_options(parser, query);
  parser.flag("table", "a row for each report, in place of a page or a summary", table);
  parser.flag("json", "one line of JSON for each report or sum", json);
  parser.flag("csv", "the same as CSV, under a line of names", csv);
  parser.option("html", "FILE", "write a page with plots for a browser; - is the output",
                query.html);
  query.invocation = TRY(parser.parse(arguments));

  std::vector<std::string_view> forms;
  for (const auto& [name, given] :
       {std::pair("--table", table), std::pair("--json", json), std::pair("--csv", csv),
        std::pair("--html", !query.html.empty())}) {
    if (given) forms.emplace_back(name);
  }
  if (forms.size() > 1) return parser.misuse(join(forms, " and ") + " exclude each other");
  if (!query.filter.until.empty() && query.filter.since >= query.filter.until)
    return parser.misuse("--since is not before --until");
  if (query.wasters && query.keys.empty()) query.keys = {accounting::Key::user};
  if (query.split && query.keys.empty()) return parser.misuse("--split needs --sum or --wasters");
  if (json || csv) query.format = json ? render::ReportFormat::json : render::ReportFormat::csv;
  query.view = view_for(query, table || json || csv);
  using enum ReportQuery::View;
  if (!query.html.empty() && query.view != jobs && query.view != sums)
    return parser.misuse("--html has no page for a list; add --job, --name, --sum or --wasters");
  return query;
}

}  // namespace pinfold::cli
