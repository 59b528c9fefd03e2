// Follows the files of the delivery directory as they grow, and adds their reports to a backlog.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/directory.h"
#include "execd_plugin/slurm/publish/backlog.h"
#include "report/read/entry.h"
#include "report/report.h"

namespace pinfold::slurm {

class Inbox {
 public:
  struct Wanted {
    std::string cluster;
    std::string since;  // ended then or later, as format_timestamp() writes it
  };

  // The backlog must outlive it.
  Inbox(std::string path, Wanted wanted, Backlog& backlog);

  struct Reading {
    size_t lines = 0;
    bool is_caught_up = true;
    size_t unreadable_files = 0;  // they are logged, and tried again
  };
  // Reads what is new, oldest day first, up to a limit. A bad line is logged and passed over.
  Result<Reading> read();

  // Unset if the report is no longer there. It has fewer processes than were stored.
  Result<std::optional<report::Report>> load(uint32_t job, const ReportPlace& place) const;

 private:
  // Of each file in the backlog.
  struct Watch {
    std::optional<off_t> size;  // when it was last read to its end
    bool is_old = false;
  };

  Result<std::vector<uint32_t>> list_files();
  Status read_file(uint32_t index, Reading& reading);
  void take(const accounting::Entry& entry, const ReportPlace& place);

  std::string path_;
  Wanted wanted_;
  Backlog& backlog_;
  Directory directory_;
  std::unordered_map<std::string, uint32_t> index_of_;
  std::vector<Watch> watches_;
  Duration next_look_at_old_files_{};
  accounting::EntryParser parser_;
};

}  // namespace pinfold::slurm
