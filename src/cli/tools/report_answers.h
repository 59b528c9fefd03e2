// What `pinfold report` makes of the reports that it reads.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cli/tools/report_query.h"

namespace pinfold::cli {

class ReportAnswer {
 public:
  // Called before anything is written while the reading goes on.
  using Interrupt = std::function<void()>;

  // The answer points into `query`.
  static std::unique_ptr<ReportAnswer> to(const ReportQuery& query, const Interrupt& interrupt);
  virtual ~ReportAnswer() = default;

  virtual Status add(const accounting::Entry& entry) = 0;
  // All that has not been printed yet. For --html it is the whole file, or empty if there is
  // nothing to show.
  [[nodiscard]] virtual std::string finish() = 0;
};

}  // namespace pinfold::cli
