// Reads reports from files and directories, and hands on each wanted one once. It keeps 16 bytes
// of each, to know it again, and nothing else.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/directory.h"
#include "report/read/entry.h"
#include "report/read/filter.h"
#include "report/read/fingerprints.h"
#include "report/read/index.h"
#include "report/read/lines.h"

namespace pinfold::accounting {

// A file that holds no reports at all must not fill the screen.
inline constexpr uint64_t kMostWarningsPerFile = 100;

struct ReadCounts {
  uint64_t reports = 0;  // wanted or not
  uint64_t wanted = 0;
  uint64_t skipped_lines = 0;
  uint64_t files = 0;
  uint64_t failed_files = 0;  // that could not be read to their end
};

struct Listener {
  std::function<Status(const Entry&)> take;  // an error ends the reading
  std::function<void(const std::string&)> warn;
  std::function<void(const ReadCounts&)> progress = [](const ReadCounts&) {};
};

class Reader {
 public:
  Reader(Filter filter, Listener listener)
      : filter_(std::move(filter)), listener_(std::move(listener)) {}

  // From now on, keeps an index in `state_dir` of what it reads, if the filter gains from one.
  void use_index(std::string state_dir) { state_dir_ = std::move(state_dir); }

  // A file, or a directory with all beneath it. What cannot be read is warned of and counted, so
  // these fail only as the listener does.
  Status read(const std::string& path);
  // The spool's own files, without whatever else lies there.
  Status read_spool(const std::string& spool_dir);
  // Reports that came some other way.
  Status read_text(std::string_view text, const std::string& name);
  // Warns of a source that could not be read to its end, and counts it.
  Status give_up(const Error& error);

  [[nodiscard]] const Filter& filter() const { return filter_; }
  [[nodiscard]] const ReadCounts& counts() const { return counts_; }

 private:
  // Of the current file.
  struct SkippedLines {
    uint64_t count = 0;
    bool binary = false;                // whether any of them was
    std::vector<std::string> warnings;  // held back until the next report or the file's end
  };
  using List = Result<std::vector<std::string>> (*)(const Directory&);

  Status with_index(std::string_view kind, const std::string& path,
                    const std::function<Status()>& read_source);
  Status read_named_file(const std::string& path);
  Status read_tree(const Result<Directory>& directory);
  Status read_files(const Directory& directory, List list);
  bool leave_out(const Directory& directory, const std::string& name, Fingerprints& done);
  Status read_file(const Fd& file, const struct stat& status, const std::string& path);
  // True if it read them all.
  Result<bool> read_lines(Result<Lines> lines, LineSelection& selection);
  Status read_line(const Line& line, const std::string& name, LineSelection& selection);
  void flush_warnings();

  Filter filter_;
  Listener listener_;
  std::string state_dir_;
  std::optional<Index> index_;  // of the source that is being read
  EntryParser parser_;
  Fingerprints seen_;
  ReadCounts counts_;
  SkippedLines skipped_;
};

}  // namespace pinfold::accounting
