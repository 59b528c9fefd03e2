// Which reports a reader wants.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "report/read/entry.h"

namespace pinfold::accounting {

// A job with all its tasks and components, or one of its tasks.
struct JobPattern {
  uint64_t job = 0;
  std::optional<uint64_t> task;

  static Result<JobPattern> parse(std::string_view text);
};
[[nodiscard]] std::string to_string(const JobPattern& pattern);

// A report must pass every member that is set, and match any one word of a list.
struct Filter {
  std::optional<JobPattern> job;
  std::optional<uint64_t> uid;
  std::vector<std::string> users;  // names or numbers
  std::vector<std::string> accounts;
  std::vector<std::string> hosts;
  std::vector<std::string> outcomes;
  bool watched = false;  // only jobs that ran in watch mode
  // A job belongs to the moment of its end, so that periods that meet count it once.
  std::string since;  // this and later, as format_timestamp() writes it
  std::string until;  // before this

  [[nodiscard]] bool admits(const Entry& entry) const;
};

// One of a report's outcomes or reasons.
Status check_outcome(std::string_view word);

}  // namespace pinfold::accounting
