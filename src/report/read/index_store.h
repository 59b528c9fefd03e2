// The index of one spool, directory or file, as it lies in `<state_dir>/index-<uid>`:
//
//     the rows of each file | a record for each file, by inode | a footer
//
// all as they are in memory. It is only ever replaced as a whole, so readers need no lock. Each
// part has a checksum, and what fails its check counts as not indexed.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/directory.h"
#include "report/read/file_mark.h"
#include "report/read/index_rows.h"

namespace pinfold::accounting {

struct IndexRecord {
  FileMark mark;
  RowSummary summary;
  uint64_t first_row = 0;
  uint32_t row_count = 0;
  uint32_t rows_crc = 0;
};

class IndexStore {
 public:
  // `source` is any text that tells this index from the others. Makes nothing.
  IndexStore(std::string state_dir, std::string_view source);

  // Takes up what other readers have stored meanwhile.
  void reload();

  [[nodiscard]] const std::vector<IndexRecord>& records() const { return records_; }
  [[nodiscard]] const IndexRecord* find(uint64_t inode) const;
  Result<std::vector<IndexRow>> rows_of(const IndexRecord& record) const;
  [[nodiscard]] uint64_t size() const { return size_; }

  // The rows of a record that are not stored yet, or null.
  using NewRows = std::function<const std::vector<IndexRow>*(const IndexRecord&)>;
  Status replace(std::vector<IndexRecord> records, const NewRows& new_rows);

 private:
  Status load();
  Result<uint64_t> write(int file, std::vector<IndexRecord>& records,
                         const NewRows& new_rows) const;

  std::string state_dir_;
  std::string name_;
  Fd file_;
  uint64_t size_ = 0;
  std::vector<IndexRecord> records_;
};

}  // namespace pinfold::accounting
