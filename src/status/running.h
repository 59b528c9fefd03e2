// Running jobs, as listings and as reports so far: this host's, and those of other hosts.
//
// For the others, each agent keeps <delivery directory>/.running/<uid>/<host>, so that whoever
// looks for one user's jobs opens no other file. docs/delivery.md gives the format and the cost.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "job/listing.h"

namespace pinfold::status {

struct Running {
  std::vector<job::Listing> jobs;
  std::string reports;          // one on each line
  std::vector<Error> troubles;  // each has left some jobs out
};

enum class Reports : bool { without, with };

// Those of `user`, or of everyone. A job that cannot be read is logged and left out.
Result<Running> running_here(const job::Host& host, std::optional<uid_t> user, Reports reports);
// The same as the other hosts last wrote them. It has none of a host that has stopped writing.
[[nodiscard]] Running running_elsewhere(const Config& config, std::optional<uid_t> user);

// Replaces this host's file for `user`, or removes it if `running` has no job.
Status share_running(const Config& config, uid_t user, const Running& running);

}  // namespace pinfold::status
