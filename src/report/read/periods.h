// Which periods a job's hours belong to.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/read/entry.h"

namespace pinfold::accounting {

// The part of a job that lies in one period.
struct Piece {
  std::string month;    // "2026-01", in UTC
  double part = 1;      // of its hours
  bool has_end = true;  // a report is counted where it ends
};

struct Periods {
  // Otherwise all of a job belongs to the moment of its end, and the filter has judged that.
  bool split = false;
  bool by_month = false;
  std::string since;  // as in a Filter
  std::string until;

  // Replaces `pieces`, which the caller keeps so that a report costs no allocation.
  void cut(const Entry& entry, std::vector<Piece>& pieces) const;
};

}  // namespace pinfold::accounting
