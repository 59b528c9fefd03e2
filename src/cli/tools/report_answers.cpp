#include "cli/tools/report_answers.h"

#include <unistd.h>

#include <set>

#include "report/html/job.h"
#include "report/html/series.h"
#include "report/html/sums.h"
#include "report/read/runs.h"
#include "report/render/page.h"
#include "report/render/series_text.h"
#include "report/render/sums.h"
#include "report/render/watch_summary.h"

namespace pinfold::cli {
namespace {

using accounting::Entry;

// A part must not look like the whole. A page of sums states its period by itself, and a summary
// its job or name.
std::string describe_filter(const accounting::Filter& filter, bool is_for_sums) {
  std::vector<std::string> parts;
  const auto add = [&parts](const char* option, const std::string& value) {
    if (!value.empty()) parts.push_back(concat("--", option, ' ', printable(value)));
  };
  if (is_for_sums) {
    if (filter.job) add("job", to_string(*filter.job));
    add("name", join(filter.names, ","));
    add("user", join(filter.users, ","));
    if (filter.watched) parts.emplace_back("--watched");
  } else {
    add("since", filter.since);
    add("until", filter.until);
  }
  add("account", join(filter.accounts, ","));
  add("host", join(filter.hosts, ","));
  add("outcome", join(filter.outcomes, ","));
  return join(parts, " ");
}

class ListAnswer : public ReportAnswer {
 public:
  ListAnswer(render::ReportFormat format, Interrupt interrupt)
      : list_(format, Palette(STDOUT_FILENO)), interrupt_(std::move(interrupt)) {}

  Status add(const Entry& entry) override {
    list_.add(entry);
    if (!list_.is_due()) return {};
    interrupt_();
    return print(list_.take());
  }
  std::string finish() override { return list_.take(); }

 private:
  render::ReportList list_;
  Interrupt interrupt_;
};

class WatchedAnswer : public ReportAnswer {
 public:
  Status add(const Entry& entry) override {
    summary_.add(entry);
    return {};
  }
  std::string finish() override { return summary_.text(); }

 private:
  render::WatchSummary summary_;
};

class SumsAnswer : public ReportAnswer {
 public:
  explicit SumsAnswer(const ReportQuery& query)
      : query_(query),
        totals_({.keys = query.keys,
                 .periods = {.split = query.split,
                             .since = query.filter.since,
                             .until = query.filter.until},
                 .rates = query.invocation.config.rates,
                 .finds_waste = query.wasters.has_value()}) {}

  Status add(const Entry& entry) override {
    totals_.add(entry);
    return {};
  }
  std::string finish() override {
    if (!query_.html.empty()) {
      if (totals_.groups().empty()) return {};
      return render::sums_html(totals_, query_.wasters.value_or(0),
                               describe_filter(query_.filter, true), left_out());
    }
    if (query_.wasters) return render::format_wasters(totals_, *query_.wasters, query_.format);
    return render::format_totals(totals_, query_.format, Palette(STDOUT_FILENO));
  }

 private:
  const ReportQuery& query_;
  accounting::Totals totals_;
};

// Keeps whole reports for pages, until a second task or job shows that a summary is due.
class JobsAnswer : public ReportAnswer {
 public:
  JobsAnswer(const ReportQuery& query, Interrupt interrupt)
      : query_(query), interrupt_(std::move(interrupt)) {}

  Status add(const Entry& entry) override {
    auto report = series_ ? accounting::decode_briefly(entry) : report::decode(entry.line);
    if (!series_) rows_.add(entry);
    if (!report) {
      interrupt_();
      say(concat("cannot show a report of job ", entry.id,
                 series_ ? " in the summary: " : " as a page: ", report.error().cause));
      ++unusable_;
      return {};
    }
    if (report->started) report->started = entry.started;
    report->ended = entry.ended;
    if (!series_ && is_second_member(*report)) {
      const auto& job = query_.filter.job;
      series_.emplace(job ? std::optional(concat(job->job)) : std::nullopt);
      for (report::Report& earlier : std::exchange(reports_, {})) series_->add(std::move(earlier));
    }
    if (series_) {
      series_->add(std::move(*report));
    } else {
      reports_.push_back(std::move(*report));
    }
    return {};
  }

  std::string finish() override {
    const bool is_html = !query_.html.empty();
    if (series_) {
      std::vector<accounting::Series> all = std::move(*series_).finish();
      const std::string only = describe_filter(query_.filter, false);
      if (unusable_ > 0) leave_out(counted(unusable_, "report") + " with a faulty value");
      for (accounting::Series& series : all) {
        if (!left_out().empty()) series.advice.notes.push_back("this leaves out " + left_out());
        if (!only.empty())
          series.advice.notes.push_back("this covers only the reports with " + only);
      }
      return is_html ? render::series_html(all) : render::series_text(all, palette_);
    }
    if (unusable_ > 0 && !is_html) return rows_.take();
    if (reports_.empty()) return std::string();
    const std::vector<accounting::Run> runs = accounting::join_runs(std::move(reports_));
    return is_html ? render::job_html(runs) : render::report_pages(runs, palette_);
  }

 private:
  bool is_second_member(const report::Report& report) {
    const auto& origin = report.origin;
    // Its number is a pid, so it is no task.
    if (query_.filter.job && accounting::is_local(report)) return false;
    numbers_.insert(accounting::whole_id(report));
    if (origin && origin->id.find('_') != std::string::npos) slurm_tasks_.insert(origin->id);
    return numbers_.size() > 1 || slurm_tasks_.size() > 1;
  }

  const ReportQuery& query_;
  Interrupt interrupt_;
  Palette palette_{STDOUT_FILENO};

  std::vector<report::Report> reports_;
  uint64_t unusable_ = 0;                                           // reports
  render::ReportList rows_{render::ReportFormat::table, palette_};  // for when there are any
  std::set<JobId> numbers_;
  std::set<std::string> slurm_tasks_;
  std::optional<accounting::SeriesBuilder> series_;
};

}  // namespace

std::unique_ptr<ReportAnswer> ReportAnswer::to(const ReportQuery& query,
                                               const Interrupt& interrupt) {
  switch (query.view) {
    case ReportQuery::View::watched:
      return std::make_unique<WatchedAnswer>();
    case ReportQuery::View::jobs:
      return std::make_unique<JobsAnswer>(query, interrupt);
    case ReportQuery::View::sums:
      return std::make_unique<SumsAnswer>(query);
    case ReportQuery::View::list:
      break;
  }
  return std::make_unique<ListAnswer>(query.format, interrupt);
}

}  // namespace pinfold::cli
