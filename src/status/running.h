// Running jobs, as listings and as reports so far: this host's, and those of other hosts.
//
// For the others, each agent keeps <delivery directory>/.running/<uid>/<host>, so that whoever
// looks for one user's jobs opens no other file. docs/delivery.md gives the format and the cost.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/listing.h"
#include "report/read/filter.h"

namespace pinfold::status {

struct Running {
  std::vector<job::Listing> jobs;
  std::string reports;          // one on each line
  std::vector<Error> troubles;  // each has left some jobs out

  // The trouble that says that the delivery directory has not answered, if any.
  [[nodiscard]] const Error* unanswered() const;
};

// Those of `user`, or of everyone. A job that cannot be read is logged and left out.
Result<std::vector<job::Listing>> running_here(const job::Host& host, std::optional<uid_t> user);
// The reports so far of those that may be `wanted`, one on each line.
Result<std::string> reports_here(const job::Host& host, std::optional<uid_t> user,
                                 const accounting::JobPattern& wanted);
// Listings and reports, of the jobs that have a user.
Result<std::map<uid_t, Running>> running_by_user(const job::Host& host);
// Both, as the other hosts last wrote them. It has none of a host that has stopped writing, and
// gives up on a directory that does not answer for disk_timeout.
[[nodiscard]] Running running_elsewhere(const Config& config, std::optional<uid_t> user);

// Replaces this host's file for `user`, or removes it if `running` has no job.
Status share_running(const Config& config, uid_t user, const Running& running);

}  // namespace pinfold::status
