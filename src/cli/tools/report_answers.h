// What `pinfold report` makes of the reports that it reads.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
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

  // Names something that a summary or a page of sums lacks, so that it can say so.
  void leave_out(std::string what) { left_out_.push_back(std::move(what)); }

 protected:
  [[nodiscard]] std::string left_out() const { return join(left_out_, " and "); }

 private:
  std::vector<std::string> left_out_;
};

}  // namespace pinfold::cli
