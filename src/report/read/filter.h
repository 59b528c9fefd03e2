// Which reports a reader wants.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "report/read/entry.h"

namespace pinfold::accounting {

// A job with all its tasks and components ("12"), or one of them, as a scheduler shows it: a task
// of Grid Engine's ("12.3") or of Slurm's ("12_3"), or a component ("12+1").
struct JobPattern {
  uint64_t job = 0;
  std::optional<uint64_t> task;  // or component
  char separator = '.';

  static Result<JobPattern> parse(std::string_view text);
  // `shown_id` is the id of the job's origin, or empty.
  [[nodiscard]] bool matches(const JobId& id, std::string_view shown_id) const;
};
[[nodiscard]] std::string to_string(const JobPattern& pattern);

// The number that an array's tasks, or a job's components, have in common: 12 for "12_3".
[[nodiscard]] std::optional<uint64_t> shared_number_of(std::string_view shown_id);

// A report must pass every member that is set, and match any one word of a list.
struct Filter {
  std::optional<JobPattern> job;
  std::optional<uint64_t> uid;
  std::vector<std::string> users;  // names or numbers
  std::vector<std::string> accounts;
  std::vector<std::string> names;  // of jobs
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
