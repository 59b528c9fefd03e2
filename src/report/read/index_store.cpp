#include "report/read/index_store.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <ctime>

#include "base/system_calls.h"
#include "base/text.h"

namespace pinfold::accounting {
namespace {

// It is part of each file's name, so that two releases do not undo each other's work. Raise it
// when the layout changes, or what a row means.
constexpr uint64_t kIndexVersion = 1;
constexpr uint64_t kIndexMagic = 0x70696e6678646900 + kIndexVersion;

constexpr time_t kKeepDraftSeconds = time_t{24} * 3600;
constexpr time_t kKeepUnusedSeconds = 30 * kKeepDraftSeconds;

struct IndexFooter {
  uint64_t magic = kIndexMagic;
  uint32_t record_count = 0;
  uint32_t records_crc = 0;
};

static_assert(std::has_unique_object_representations_v<IndexRow> &&
                  std::has_unique_object_representations_v<IndexRecord>,
              "padding would be written to the file");

template <typename T>
std::string_view stored_form(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

template <typename T>
uint32_t crc_of_items(const std::vector<T>& items) {
  return crc_of(std::as_bytes(std::span(items)));
}

template <typename T>
Result<std::vector<T>> read_items(int file, uint64_t offset, size_t count, uint32_t crc) {
  std::vector<T> items(count);
  TRY(read_at(file, offset, std::as_writable_bytes(std::span(items))));
  if (crc_of_items(items) != crc) return Error{"the index is damaged"};
  return items;
}

// An index tells who ran which job, and whoever can write it can hide a job.
Result<Directory> only_if_private(Result<Directory> directory) {
  struct stat status {};
  if (directory && (fstat(directory->fd(), &status) != 0 || status.st_uid != geteuid() ||
                    (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)) {
    return Error{directory->path() + " is not private"};
  }
  return directory;
}

// It goes by age, since a look at another index's source could hang on a file server.
void remove_unused_indexes(const Directory& directory) {
  // A command can name thousands of files, and each gets an index.
  static std::atomic<time_t> last_look = 0;
  if (time(nullptr) - last_look < kKeepDraftSeconds) return;
  last_look = time(nullptr);
  for (const std::string& name : directory.list().value_or({})) {
    struct stat status {};
    const time_t keep = name.starts_with('.') ? kKeepDraftSeconds : kKeepUnusedSeconds;
    if (fstatat(directory.fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        status.st_mtime < time(nullptr) - keep) {
      directory.remove_file(name).ignore();
    }
  }
}

// Jobs need state_dir more than we do.
Status check_room_for_index(const Directory& directory, const std::vector<IndexRecord>& records) {
  uint64_t size = records.size() * sizeof(IndexRecord);
  for (const IndexRecord& record : records) size += record.row_count * sizeof(IndexRow);
  struct statvfs volume {};
  if (fstatvfs(directory.fd(), &volume) == 0 && size <= volume.f_bavail * volume.f_frsize / 2)
    return {};
  return os_error(ENOSPC, "write an index in", directory.path());
}

std::string index_directory_name() {
  return concat("index-", geteuid());
}

}  // namespace

IndexStore::IndexStore(std::string state_dir, std::string_view source)
    : state_dir_(std::move(state_dir)),
      name_(concat(std::hash<std::string_view>()(source), ".v", kIndexVersion)) {
  reload();
}

void IndexStore::reload() {
  records_.clear();
  size_ = 0;
  load().ignore();
}

Status IndexStore::load() {
  const Directory state = TRY(Directory::open(state_dir_));
  const Directory directory = TRY(only_if_private(state.child(index_directory_name())));
  file_ = TRY(directory.open_file(name_, O_RDONLY | O_NONBLOCK));
  struct stat status {};
  if (fstat(file_.get(), &status) != 0) return os_error("read", name_);
  const auto size = static_cast<uint64_t>(status.st_size);
  IndexFooter footer;
  TRY(read_at(file_.get(), size - sizeof footer, std::as_writable_bytes(std::span(&footer, 1))));
  const uint64_t tail = footer.record_count * sizeof(IndexRecord) + sizeof footer;
  if (footer.magic != kIndexMagic || tail > size) return Error{"the index is damaged"};
  records_ = TRY(
      read_items<IndexRecord>(file_.get(), size - tail, footer.record_count, footer.records_crc));
  size_ = size;
  // Its time says when it was last used.
  futimens(file_.get(), nullptr);
  return {};
}

const IndexRecord* IndexStore::find(uint64_t inode) const {
  const auto found = std::ranges::lower_bound(
      records_, inode, {}, [](const IndexRecord& record) { return record.mark.inode; });
  return found != records_.end() && found->mark.inode == inode ? &*found : nullptr;
}

Result<std::vector<IndexRow>> IndexStore::rows_of(const IndexRecord& record) const {
  return read_items<IndexRow>(file_.get(), record.first_row * sizeof(IndexRow), record.row_count,
                              record.rows_crc);
}

Result<uint64_t> IndexStore::write(int file, std::vector<IndexRecord>& records,
                                   const NewRows& new_rows) const {
  uint64_t row_count = 0;
  std::vector<IndexRecord> written;
  for (IndexRecord record : records) {
    const std::vector<IndexRow>* rows = new_rows(record);
    const auto stored = rows == nullptr ? rows_of(record) : std::vector<IndexRow>();
    if (!stored) continue;
    if (rows == nullptr) rows = &*stored;
    TRY(write_all(file, stored_form(*rows), name_));
    record.first_row = std::exchange(row_count, row_count + rows->size());
    record.rows_crc = crc_of_items(*rows);
    written.push_back(record);
  }
  records = std::move(written);
  const std::vector<IndexFooter> footer{{.record_count = static_cast<uint32_t>(records.size()),
                                         .records_crc = crc_of_items(records)}};
  TRY(write_all(file, stored_form(records), name_));
  TRY(write_all(file, stored_form(footer), name_));
  return row_count * sizeof(IndexRow) + stored_form(records).size() + sizeof(IndexFooter);
}

Status IndexStore::replace(std::vector<IndexRecord> records, const NewRows& new_rows) {
  const Directory state = TRY(Directory::ensure(state_dir_, 0755));
  const Directory directory =
      TRY(only_if_private(state.ensure_child(index_directory_name(), 0700)));
  remove_unused_indexes(directory);
  TRY(check_room_for_index(directory, records));
  std::ranges::sort(records, {}, [](const IndexRecord& record) { return record.mark.inode; });

  // Directory::replace() would need all of it in memory.
  const std::string draft = concat('.', name_, '.', thread_id());
  Fd file = TRY(directory.open_file(draft, O_RDWR | O_CREAT | O_EXCL));
  Result<uint64_t> size = write(file.get(), records, new_rows);
  if (size && renameat(directory.fd(), draft.c_str(), directory.fd(), name_.c_str()) != 0)
    size = os_error("replace", name_);
  if (!size) {
    directory.remove_file(draft).ignore();
    return size.error();
  }
  file_ = std::move(file);
  size_ = *size;
  records_ = std::move(records);
  return {};
}

}  // namespace pinfold::accounting
