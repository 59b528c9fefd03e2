// The usual case of storing a report, which every launch pays for: one more line in a spool that is
// in good order. Anything else, and any message, is left to ReportWriter.
//
// Like helper::DiskWork it is a process that can be left behind, but one that shares our memory,
// since a fork would add a tenth to a launch. A thread lends it a stack and an errno, and reaps it.
// It can be killed at any moment, so it must not allocate or take a lock in memory.
#pragma once

#include <memory>
#include <string_view>

#include "base/result.h"
#include "config/config.h"
#include "proc/timed_read.h"

namespace pinfold::job {

class QuickAppend {
 public:
  enum class Outcome {
    not_written,
    unknown,  // the spool may have the line
    stored,
  };

  // Starts it. `config` must outlive this.
  QuickAppend(const Config& config, std::string_view line);
  // Call it once. It fails only if the spool has not answered for disk_timeout.
  Result<Outcome> wait();

 private:
  struct Shared;

  const Config& config_;
  std::shared_ptr<Shared> shared_;
  proc::ThreadWork thread_;
};

}  // namespace pinfold::job
