// Why execd has signalled a job. It asks for a kill in the same way after `qdel` and at a limit,
// and tells them apart only in its file `messages`, just before it sends the signal.
#pragma once

#include <optional>
#include <string_view>

#include "execd_plugin/gridengine/spool.h"
#include "resource/job_id.h"
#include "resource/outcome.h"

namespace pinfold::gridengine {

// The outcome for the first limit of this job that the lines name. Unset if they name none.
[[nodiscard]] std::optional<Outcome> limit_named_in(std::string_view lines, const JobId& id);

class ExecdLog {
 public:
  // What is there by now can be about an earlier run of the job, and is skipped.
  ExecdLog(const Spool& spool, const std::string& job_directory);

  [[nodiscard]] std::optional<Outcome> limit_reached_by(const JobId& id) const;

 private:
  std::string path_;
  AdminIds admin_;
  uint64_t start_;
};

}  // namespace pinfold::gridengine
