// The job settings of pinfold.toml: those at its top, and the [[rules]] that change them for some
// jobs.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "config/document.h"
#include "resource/job_settings.h"
#include "resource/request.h"

namespace pinfold::config {

// What rules know a job by. Text is empty where it is unknown.
struct Subject {
  std::string queue;  // or partition
  std::string account;
  std::string project;
  std::string user;
  std::optional<uid_t> uid;

  [[nodiscard]] static Subject of(const Labels& labels, std::string user, uid_t uid);
};

// A job must be in each of the lists that are not empty.
struct Rule {
  unsigned line = 0;
  std::vector<std::string> queues;
  std::vector<std::string> accounts;
  std::vector<std::string> projects;
  std::vector<std::string> users;  // names or numbers
  JobSettings settings;

  [[nodiscard]] bool matches(const Subject& job) const;
};

struct Rules {
  JobSettings defaults;
  std::vector<Rule> list;

  // The first that matches, or null.
  [[nodiscard]] const Rule* rule_for(const Subject& job) const;
  [[nodiscard]] JobSettings settings_for(const Subject& job) const;
  // The mode of every job. Unset if that depends on the job.
  [[nodiscard]] std::optional<Mode> only_mode() const;
  // The areas that any job gets.
  [[nodiscard]] PrivateAreas private_areas() const;
};

// The keys at the top of the file that fill `rules`.
[[nodiscard]] std::vector<Key> keys_of(Rules& rules);

// For a file that does not parse: whether it plainly puts every job in watch mode.
[[nodiscard]] bool says_watch_only(std::string_view text);

}  // namespace pinfold::config
