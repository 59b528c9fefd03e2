// Tells whether a file still has the content that was indexed, with as little reading as it can.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::accounting {

// A file at one moment. Times are nanoseconds since 1970, and the last four are CRC-32 or flags.
struct FileMark {
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified = 0;
  int64_t changed = 0;
  int64_t checked = 0;  // when all of the content was last read
  uint32_t name = 0;
  uint32_t ends = 0;  // of its first and its last bytes
  uint32_t content = 0;
  uint32_t is_assumed = 0;  // 1 if it has grown since `checked`, and only its ends were compared

  friend bool operator==(const FileMark&, const FileMark&) = default;
};

enum class FileChange { none, appended, other };

struct FileComparison {
  FileChange change = FileChange::other;
  FileMark mark;  // the new one
  uint64_t bytes_read = 0;
};

// Whether `status` alone shows that the mark holds.
[[nodiscard]] bool is_current(const FileMark& mark, const struct stat& status, Timestamp now);

// `old` is null for a file that has no mark. Read the content after this call and not before, so
// that any later change shows in the next comparison.
Result<FileComparison> compare_file(int file, const struct stat& status, std::string_view name,
                                    const FileMark* old, Timestamp now);

[[nodiscard]] uint32_t crc_of(std::span<const std::byte> bytes, uint32_t before = 0);
// Fails unless it can fill `bytes`.
Status read_at(int file, uint64_t offset, std::span<std::byte> bytes);

}  // namespace pinfold::accounting
