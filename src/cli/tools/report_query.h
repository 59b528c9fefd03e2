// The command line of `pinfold report`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "options/parser.h"
#include "report/read/filter.h"
#include "report/read/totals.h"
#include "report/render/formats.h"

namespace pinfold::cli {

struct ReportQuery {
  enum class View {
    list,     // a line for each report
    watched,  // who would have been affected by the limits
    jobs,     // a job's page, or the summary of an array or of the jobs of one name
    sums,     // and wasters
  };

  accounting::Filter filter;
  View view = View::list;
  render::ReportFormat format = render::ReportFormat::table;
  std::string html;  // the file that gets the answer, in place of standard output

  std::vector<accounting::Key> keys;
  bool split = false;
  std::optional<size_t> wasters;  // how many

  Invocation invocation;
};

Result<ReportQuery> read_report_query(Arguments arguments);

}  // namespace pinfold::cli
