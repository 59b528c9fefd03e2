// Lets a reader leave out the lines that its filter would refuse. The index is a cache that the
// readers themselves build, so no job waits for it. Whatever goes wrong with it, the lines are read
// as if there were none. docs/report-index.md has the rules.
#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/read/index_store.h"

namespace pinfold::accounting {

// The lines of one file that must be read: the wanted ones of those that are indexed, and then all
// that are not. Made without arguments, it is all lines.
class LineSelection {
 public:
  // As Lines::next().
  Result<std::optional<Line>> next(Lines& lines);
  // To be called with each line that next() gave.
  void note(const Line& line, const Result<Entry>& entry);
  [[nodiscard]] uint64_t reports_left_out() const { return reports_left_out_; }

 private:
  friend class Index;

  RowFilter filter_;
  std::vector<IndexRow> rows_;
  size_t indexed_rows_ = 0;  // the others are being added
  size_t next_row_ = 0;
  uint32_t lines_left_in_row_ = 0;
  uint64_t reports_left_out_ = 0;
  bool has_rest_ = true;
  bool is_in_rest_ = false;
  IndexRow rest_;                 // where the lines begin that are not indexed
  std::optional<FileMark> mark_;  // set if those are to be indexed
};

class Index {
 public:
  // `source` names the files that will be read.
  Index(const std::string& state_dir, std::string_view source, const RowFilter& filter)
      : store_(state_dir, source), filter_(filter) {}

  // The number of reports in a file that need not even be opened.
  std::optional<uint64_t> rules_out(const struct stat& status);
  LineSelection select(int file, const struct stat& status, std::string_view name);
  // For a file that was read to its end without an error.
  void learn(int file, LineSelection selection);
  // Saves what was learnt, if that is worth the writing.
  void close(bool has_seen_all_files);

 private:
  struct Update {
    IndexRecord record;
    std::optional<std::vector<IndexRow>> rows;  // unless the stored ones hold
  };

  bool take_rows(const IndexRecord& record, FileChange change, LineSelection& selection);
  void save(bool without_unseen_files);

  IndexStore store_;
  RowFilter filter_;
  std::map<uint64_t, Update> updates_;  // by inode
  std::vector<uint64_t> seen_;          // inodes
  uint64_t unsaved_bytes_ = 0;          // that the next reader would have to read again
  bool is_damaged_ = false;
  bool can_save_ = true;
};

}  // namespace pinfold::accounting
