// reports.jsonl: one report a line, appended under the file's lock.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/directory.h"
#include "base/result.h"

namespace pinfold::report {

inline constexpr const char* kSpoolFile = "reports.jsonl";

class SpoolFile {
 public:
  // Makes it, and its directory, where they are missing.
  static Result<SpoolFile> open(const std::string& spool_dir);
  // A failed write leaves nothing of `line`.
  Status append(std::string_view line) const;
  Status flush() const;

 private:
  Directory directory_;
  Fd file_;
};

// Which of some runs have a report in the spool, or in the file that log rotation has last renamed.
// It reads no line twice. It knows files by their inodes, so it must not be kept for long.
struct SpoolSearch {
  using OnFound = std::function<void(const std::string& run_id, std::string_view line)>;
  using OnRead = std::function<void(uint64_t inode, uint64_t offset)>;

  std::map<std::string, std::optional<std::string>, std::less<>> reports;  // by run id
  std::map<uint64_t, uint64_t> read_up_to;                                 // by inode

  // A run that is new to it makes it start over, so name all of them first.
  void look_for(const std::string& run_id);
  // Reads what it has not read yet, and tells of each change to its members.
  Status catch_up(const std::string& spool_dir, const OnFound& on_found, const OnRead& on_read);
};

// The write itself, for any file of reports: `file` is `name` in `directory`, open to be read and
// appended to. The caller locks and flushes it.
Status append_line(const Directory& directory, const std::string& name, int file,
                   std::string_view line);

}  // namespace pinfold::report
