// What the index knows of each line of a file, and which lines a filter can do without. A row only
// rules a report out: the lines that remain are parsed and filtered as if there were no index.
#pragma once

#include <cstdint>
#include <optional>

#include "report/read/entry.h"
#include "report/read/filter.h"
#include "report/read/lines.h"

namespace pinfold::accounting {

// One report, or lines in a row that are not reports. Of each number, it has the lower half.
struct IndexRow {
  uint64_t offset = 0;  // Line::start
  uint32_t line = 0;
  uint32_t bad_lines = 0;  // 0 for a report
  uint32_t job = 0;
  uint32_t shared_number = 0;  // of its array or its heterogeneous job; else as `job`
  uint32_t uid = 0;
  uint32_t hour = 0;  // of its end, as 2026010509; 0 if unknown
};
[[nodiscard]] IndexRow row_of(const Line& line, const Result<Entry>& entry);

// All the rows of a file.
struct RowSummary {
  uint64_t reports = 0;
  uint64_t bad_lines = 0;
  uint64_t uids = 0;  // a bit for each, modulo 64
  uint32_t lowest_job = UINT32_MAX;
  uint32_t highest_job = 0;
  uint32_t first_hour = UINT32_MAX;
  uint32_t last_hour = 0;

  void add(const IndexRow& row);
};

// Bad lines are always wanted, so that their warnings are the same with and without the index.
class RowFilter {
 public:
  RowFilter() = default;
  explicit RowFilter(const Filter& filter);

  // Whether an index would be of any use.
  [[nodiscard]] bool is_selective() const;
  [[nodiscard]] bool may_want(const IndexRow& row) const;
  [[nodiscard]] bool may_want(const RowSummary& rows) const;

 private:
  std::optional<uint32_t> job_;
  std::optional<uint32_t> uid_;
  uint32_t first_hour_ = 0;
  uint32_t last_hour_ = UINT32_MAX;
};

}  // namespace pinfold::accounting
