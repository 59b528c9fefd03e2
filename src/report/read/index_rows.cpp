#include "report/read/index_rows.h"

#include <algorithm>

namespace pinfold::accounting {
namespace {

// Filters compare timestamps as text, and these numbers sort as that text does.
std::optional<uint32_t> hour_number(std::string_view timestamp) {
  constexpr std::string_view kForm = "0000-00-00T00";
  if (timestamp.size() < kForm.size()) return std::nullopt;
  uint64_t number = 0;
  for (size_t i = 0; i < kForm.size(); ++i) {
    const char letter = timestamp[i];
    if (kForm[i] == '0' ? letter < '0' || letter > '9' : letter != kForm[i]) return std::nullopt;
    if (kForm[i] == '0') number = number * 10 + (letter - '0');
  }
  return static_cast<uint32_t>(std::min<uint64_t>(number, UINT32_MAX));
}

uint64_t bit_of_uid(uint32_t uid) {
  return uint64_t{1} << (uid % 64);
}

}  // namespace

IndexRow row_of(const Line& line, const Result<Entry>& entry) {
  IndexRow row{.offset = line.start, .line = static_cast<uint32_t>(line.number)};
  if (!entry) {
    row.bad_lines = 1;
    return row;
  }
  row.job = static_cast<uint32_t>(entry->id.job);
  row.shared_number = static_cast<uint32_t>(shared_number_of(entry->shown_id).value_or(row.job));
  row.uid = static_cast<uint32_t>(entry->uid.value_or(UINT32_MAX));
  row.hour = hour_number(entry->ended).value_or(0);
  return row;
}

void RowSummary::add(const IndexRow& row) {
  bad_lines += row.bad_lines;
  if (row.bad_lines > 0) return;
  ++reports;
  uids |= bit_of_uid(row.uid);
  lowest_job = std::min({lowest_job, row.job, row.shared_number});
  highest_job = std::max({highest_job, row.job, row.shared_number});
  first_hour = std::min(first_hour, row.hour);
  last_hour = std::max(last_hour, row.hour == 0 ? UINT32_MAX : row.hour);
}

RowFilter::RowFilter(const Filter& filter)
    : first_hour_(hour_number(filter.since).value_or(0)),
      last_hour_(hour_number(filter.until).value_or(UINT32_MAX)) {
  if (filter.job) job_ = static_cast<uint32_t>(filter.job->job);
  if (filter.uid) uid_ = static_cast<uint32_t>(*filter.uid);
}

bool RowFilter::is_selective() const {
  return job_ || uid_ || first_hour_ > 0 || last_hour_ < UINT32_MAX;
}

bool RowFilter::may_want(const IndexRow& row) const {
  if (row.bad_lines > 0) return true;
  if (job_ && row.job != *job_ && row.shared_number != *job_) return false;
  if (uid_ && row.uid != *uid_) return false;
  return row.hour == 0 || (row.hour >= first_hour_ && row.hour <= last_hour_);
}

bool RowFilter::may_want(const RowSummary& rows) const {
  if (rows.bad_lines > 0) return true;
  if (job_ && (*job_ < rows.lowest_job || *job_ > rows.highest_job)) return false;
  if (uid_ && (rows.uids & bit_of_uid(*uid_)) == 0) return false;
  return rows.last_hour >= first_hour_ && rows.first_hour <= last_hour_;
}

}  // namespace pinfold::accounting
