// Which jobs and users enforcing would have hit, from the reports of watch mode.
#pragma once

#include <array>
#include <map>
#include <string>

#include "report/read/entry.h"
#include "terminal/output.h"

namespace pinfold::render {

class WatchSummary {
 public:
  // The entry is of a watched job.
  void add(const accounting::Entry& entry);
  [[nodiscard]] std::string text() const;

 private:
  struct Counts {
    uint64_t reports = 0;
    uint64_t hit = 0;
    std::array<uint64_t, report::kEffects.size()> by_effect{};
  };

  [[nodiscard]] std::string users_table() const;

  Counts all_;
  std::map<std::string, Counts> users_;
  Rows jobs_;
};

}  // namespace pinfold::render
