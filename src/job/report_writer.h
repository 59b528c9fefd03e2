// Storing a report in the spool and the outbox, while its caller does other work. The caller waits
// for a spool that does not answer no longer than disk_timeout.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "config/config.h"
#include "helper/disk_work.h"
#include "job/quick_append.h"
#include "report/spool.h"

namespace pinfold::job {

class ReportWriter {
 public:
  // `line` is the encoded report of the run `run_id`, whose job's lock the caller holds. If the
  // spool may have a report of that run already, give a `search`. All must outlive this.
  ReportWriter(const Config& config, const std::string& run_id, const std::string& line,
               report::SpoolSearch* search);

  // Succeeds once the report is on disk. Another call gives the same at once.
  Status wait();

 private:
  void start_work();
  Status wait_for_writers();

  const Config& config_;
  const std::string& run_id_;
  const std::string& line_;
  report::SpoolSearch* search_;
  report::SpoolSearch own_search_;
  std::optional<QuickAppend> quick_;
  std::optional<helper::DiskWork> work_;
  std::optional<Status> result_;
};

// For a report that no journal keeps. After ETIMEDOUT its writer goes on until the spool answers.
Status store_only_copy(const Config& config, const std::string& line);

}  // namespace pinfold::job
