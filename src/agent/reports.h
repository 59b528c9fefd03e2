// A user's own reports, out of files that only root may read.
#pragma once

#include <atomic>
#include <string_view>

#include "agent/searches.h"
#include "agent/server.h"
#include "config/config.h"

namespace pinfold::agent {

class StoredReports {
 public:
  explicit StoredReports(const Config& config) : config_(config) {}

  // Answers /v1/reports?`query` with a report on each line, then a line that says whether more
  // follow. docs/accounting.md describes the parameters.
  [[nodiscard]] Response answer(const Peer& peer, std::string_view query);
  // Indexes new reports before anybody asks for them.
  [[noreturn]] void keep_index_warm();

 private:
  const Config& config_;
  Searches searches_;
  // A thousand hosts may share the delivery directory. Only those that are asked about it index it.
  std::atomic<bool> is_asked_about_delivery_ = false;
};

}  // namespace pinfold::agent
