// How far `pinfold publish` has read, and which jobs it is not done with. It holds where each
// report is, and not the report. Any saved backlog is safe to go on from, however old: a summary
// that is made again is not written again.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::slurm {

struct FollowedFile {
  std::string name;
  uint64_t inode = 0;
  uint64_t offset = 0;  // after the last whole line that was read
};

struct ReportPlace {
  uint32_t file = 0;  // in Backlog::files
  uint32_t length = 0;
  uint64_t offset = 0;
};

struct OpenJob {
  std::string selector;
  std::vector<ReportPlace> reports;
  Timestamp since;  // when slurmdbd first answered about it, after its last report came
  // Its summary is written, and it is only kept for the report of a node that was missing.
  bool awaits_late_report = false;

  // These two are not saved.
  Duration due{};         // the uptime at which to look at it again
  size_t host_count = 0;  // as its reports say
};

struct Backlog {
  std::vector<FollowedFile> files;
  std::map<uint32_t, OpenJob> jobs;
};

// One sealed line. Decoding fails as unseal() does.
[[nodiscard]] std::string encode_backlog(const Backlog& backlog);
Result<Backlog> decode_backlog(std::string_view line);

}  // namespace pinfold::slurm
