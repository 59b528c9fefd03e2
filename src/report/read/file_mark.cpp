#include "report/read/file_mark.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <thread>
#include <vector>

namespace pinfold::accounting {
namespace {

constexpr uint64_t kEndLength = kib(4).count;
// A file up to this size is compared in full whenever it has grown, and a larger one this often.
constexpr uint64_t kSmallFile = mib(1).count;
constexpr Duration kFullComparisonEvery = std::chrono::hours(1);
// File times move in ticks of the kernel's clock, and on some file systems in whole seconds.
constexpr Duration kLongestTick = std::chrono::milliseconds(11);
constexpr Duration kCoarseTick = std::chrono::seconds(2);

int64_t nanoseconds_of(const timespec& time) {
  // Anybody can give a file a time that is out of range.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

Duration age_of(int64_t moment, Timestamp now) {
  return now.time_since_epoch() - Duration(moment);
}

bool is_checked_lately(const FileMark& mark, Timestamp now) {
  return std::chrono::abs(age_of(mark.checked, now)) < kFullComparisonEvery;
}

// A second change within the tick of the last would leave the file's times as they are. Returns a
// change time that no such change can share.
int64_t settled_change_time(const struct stat& status, Timestamp now) {
  const int64_t changed = nanoseconds_of(status.st_ctim);
  const Duration age = std::chrono::abs(age_of(changed, now));
  if (status.st_ctim.tv_nsec == 0) return age < kCoarseTick ? 0 : changed;
  if (age < kLongestTick) std::this_thread::sleep_for(kLongestTick - age);
  return changed;
}

class FileSums {
 public:
  explicit FileSums(int file) : file_(file) {}

  Result<uint32_t> of_range(uint64_t begin, uint64_t end, uint32_t sum = 0) {
    std::vector<std::byte> buffer(std::min(end - begin, kib(128).count));
    for (uint64_t at = begin; at < end; at += buffer.size()) {
      buffer.resize(std::min<uint64_t>(buffer.size(), end - at));
      TRY(read_at(file_, at, buffer));
      sum = crc_of(buffer, sum);
    }
    bytes_read_ += end - begin;
    return sum;
  }

  Result<uint32_t> of_ends(uint64_t size) {
    const uint64_t length = std::min(size, kEndLength);
    const uint32_t head = TRY(of_range(0, length));
    return of_range(size - length, size, head);
  }

  [[nodiscard]] uint64_t bytes_read() const { return bytes_read_; }

 private:
  int file_;
  uint64_t bytes_read_ = 0;
};

// Whether the file begins with all that `old` stood for. Notes in `mark` how well that is known.
Result<bool> has_old_content(FileSums& sums, const FileMark& old, FileMark& mark, Timestamp now) {
  if (mark.size < old.size || TRY(sums.of_ends(old.size)) != old.ends) return false;
  const bool grown = mark.size > old.size;
  const bool renamed = !grown && mark.name != old.name && mark.modified == old.modified;
  const bool assumed = grown || old.is_assumed != 0;
  const bool ends_suffice =
      (renamed || (grown && old.size > kSmallFile)) && (!assumed || is_checked_lately(old, now));
  if (!ends_suffice) return TRY(sums.of_range(0, old.size)) == old.content;
  mark.checked = old.checked;
  mark.is_assumed = assumed ? 1 : 0;
  return true;
}

}  // namespace

uint32_t crc_of(std::span<const std::byte> bytes, uint32_t before) {
  if (bytes.empty()) return before;
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

Status read_at(int file, uint64_t offset, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pread(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count <= 0) return os_error(count == 0 ? ENODATA : errno, "read a part of a file");
    bytes = bytes.subspan(count);
    offset += count;
  }
  return {};
}

bool is_current(const FileMark& mark, const struct stat& status, Timestamp now) {
  return mark.size == static_cast<uint64_t>(status.st_size) &&
         mark.modified == nanoseconds_of(status.st_mtim) &&
         mark.changed == nanoseconds_of(status.st_ctim) &&
         (mark.is_assumed == 0 || is_checked_lately(mark, now));
}

Result<FileComparison> compare_file(int file, const struct stat& status, std::string_view name,
                                    const FileMark* old, Timestamp now) {
  if (old != nullptr && is_current(*old, status, now))
    return FileComparison{FileChange::none, *old};
  FileMark mark{.inode = status.st_ino,
                .size = static_cast<uint64_t>(status.st_size),
                .modified = nanoseconds_of(status.st_mtim),
                .changed = settled_change_time(status, now),
                .checked = Duration(now.time_since_epoch()).count(),
                .name = crc_of(std::as_bytes(std::span(name)))};
  FileSums sums(file);
  FileChange change = FileChange::other;
  if (old != nullptr && TRY(has_old_content(sums, *old, mark, now))) {
    change = mark.size == old->size ? FileChange::none : FileChange::appended;
    mark.content = TRY(sums.of_range(old->size, mark.size, old->content));
  } else {
    mark.content = TRY(sums.of_range(0, mark.size));
  }
  mark.ends = change == FileChange::none ? old->ends : TRY(sums.of_ends(mark.size));
  return FileComparison{change, mark, sums.bytes_read()};
}

}  // namespace pinfold::accounting
