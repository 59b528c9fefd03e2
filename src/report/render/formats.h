// Many reports as a table, as JSON or as CSV.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "report/read/entry.h"
#include "terminal/colour.h"
#include "terminal/output.h"

namespace pinfold::render {

enum class ReportFormat { table, json, csv };

// The outcomes that are shown and counted by their own name.
inline constexpr std::array kCountedOutcomes{Outcome::oom, Outcome::timeout, Outcome::cancelled,
                                             Outcome::lost};

// Gives its text a piece at a time, so that a list of any length takes little memory.
class ReportList {
 public:
  ReportList(ReportFormat format, Palette palette);

  void add(const accounting::Entry& entry);
  // Whether enough has gathered to be worth a write.
  [[nodiscard]] bool is_due() const;
  // What has been added since the last call. A table's columns only ever widen.
  [[nodiscard]] std::string take();

 private:
  ReportFormat format_;
  Palette palette_;
  std::string text_;
  Rows rows_;
  std::vector<std::string> widest_;
};

}  // namespace pinfold::render
