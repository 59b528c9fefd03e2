#include "ledger/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/text.h"

namespace pinfold::ledger {
namespace {

constexpr off_t kCompactAbove = 32 << 10;
constexpr const char* kDraft = ".draft";  // one is enough, under the ledger's lock

// The last whole Progress in `text`, if any.
Result<std::optional<Progress>> last_progress(std::string_view text) {
  for (size_t end = text.rfind('\n'); end != std::string_view::npos && end > 0;) {
    const size_t before = text.rfind('\n', end - 1);
    auto progress = decode_progress(text.substr(before + 1));
    if (progress) return std::optional(std::move(*progress));
    if (progress.error().code != EBADMSG) return progress.error();
    end = before;
  }
  return std::optional<Progress>();
}

Status write_at(int fd, std::string_view data, off_t offset, const std::string& name) {
  while (!data.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(fd, data.data(), data.size(), offset));
    if (count < 0) return unwritable(os_error("write", name));
    data.remove_prefix(count);
    offset += count;
  }
  return {};
}

Result<Fd> publish(const Store& store, const std::string& name, std::string_view content) {
  const Directory& jobs = store.jobs;
  auto file = [&]() -> Result<Fd> {
    Fd draft = TRY(jobs.open_file(kDraft, O_RDWR | O_CREAT | O_TRUNC));
    TRY(lock_file(draft.get(), jobs.path_of(kDraft), store.lock_wait));
    TRY(write_at(draft.get(), content, 0, jobs.path_of(name)));
    if (renameat(jobs.fd(), kDraft, jobs.fd(), name.c_str()) != 0) return os_error("name", name);
    return draft;
  }();
  if (file) return file;
  jobs.remove_file(kDraft).ignore();
  return unwritable(file.error());
}

}  // namespace

void Journal::Lock::release() {
  // Closing would not do: a forked child may still share the open file.
  if (fd_ >= 0) unlock_file(std::exchange(fd_, -1));
}

Result<Journal> Journal::open(const Store& store, const JobId& id) {
  Journal journal;
  journal.store_ = &store;
  journal.record_.id = id;
  auto file = store.jobs.open_file(to_string(id), O_RDWR);
  // A job on a read-only state directory can still be listed and killed.
  journal.read_only_ = !file && file.error().code == EROFS;
  if (journal.read_only_) file = store.jobs.open_file(to_string(id), O_RDONLY);
  journal.file_ = TRY(std::move(file));
  TRY(journal.load());
  return journal;
}

Result<Journal> Journal::create(const Store& store, Record record) {
  Journal journal;
  journal.store_ = &store;
  journal.record_line_ = encode(record);
  journal.file_ = TRY(publish(store, to_string(record.id), journal.record_line_));
  journal.size_ = static_cast<off_t>(journal.record_line_.size());
  journal.record_ = std::move(record);
  return journal;
}

Status Journal::restore(const Store& store, const Record& record) {
  const std::string name = to_string(record.id);
  const auto progress = TRY(last_progress(store.jobs.read(name).value_or("")));
  TRY(publish(store, name, encode(record) + encode(progress.value_or(Progress{Stage::running}))));
  return {};
}

Status Journal::load() {
  struct stat status {};
  if (fstat(file_.get(), &status) != 0) return os_error("read", path());
  const std::string text = TRY(reread(file_.get(), path()));
  // Whoever has the record in memory outlives damage to the file.
  if (record_line_.empty()) {
    auto record = decode_record(text);
    if (!record) return record.error().during(path());
    if (record->id != record_.id)
      return Error{concat(path(), ": it is another job's"), "", EBADMSG};
    record_ = std::move(*record);
    record_line_ = text.substr(0, text.find('\n') + 1);
  }
  auto progress = last_progress(text);
  if (!progress) return progress.error().during(path());
  if (*progress) progress_ = std::move(**progress);
  size_ = static_cast<off_t>(text.size());
  changed_ = status.st_ctim;
  torn_ = !text.ends_with('\n');
  return {};
}

Result<Journal::Lock> Journal::lock(Wait wait) {
  return lock_within(wait == Wait::yes ? store_->lock_wait.at_most : Duration::zero());
}

Result<Journal::Lock> Journal::lock_within(Duration at_most) {
  while (true) {
    TRY(lock_file(file_.get(), path(), {store_->lock_wait.timeout, at_most}));
    Lock held(file_.get());
    struct stat status {};
    if (fstat(file_.get(), &status) != 0) return os_error("read", path());
    if (status.st_nlink > 0) {
      // The size alone will not do: a compaction can bring back one that we have seen.
      const bool same_time =
          status.st_ctim.tv_sec == changed_.tv_sec && status.st_ctim.tv_nsec == changed_.tv_nsec;
      if (status.st_size != size_ || !same_time) TRY(load());
      return held;
    }
    held.release();
    // The file is gone: the job was released, or a repair has written it anew.
    auto successor = open(*store_, record_.id);
    if (!successor && successor.error().code != ENOENT) return successor.error();
    if (!successor || successor->record_.run_id != record_.run_id) {
      return make_error(ErrorKind::gone, concat("job ", record_.id, " has ended"),
                        "start it again");
    }
    *this = std::move(*successor);
  }
}

Result<Fd> Journal::reopen_to_write() const {
  if (!read_only_) return Fd();
  auto file = store_->jobs.open_file(to_string(record_.id), O_WRONLY);
  if (file) return file;
  return unwritable(file.error());
}

Status Journal::reserve() {
  const auto room = static_cast<off_t>(4 * encode(progress_).size());
  const bool full = fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, size_, room) != 0 &&
                    (errno == ENOSPC || errno == EDQUOT || errno == EROFS);
  return full ? unwritable(os_error("write", path())) : Status();
}

Status Journal::save() {
  const Fd reopened = TRY(reopen_to_write());
  const int file = reopened ? reopened.get() : file_.get();
  const std::string line = encode(progress_);
  const auto first = static_cast<off_t>(record_line_.size());
  const auto length = static_cast<off_t>(line.size());
  if (size_ > kCompactAbove + 3 * length) {
    // Until the file is cut, its old last line still counts.
    TRY(write_at(file, line, first, path()));
    if (ftruncate(file, first + length) != 0) return os_error("shorten", path());
    size_ = first + length;
  } else {
    const std::string text = torn_ ? '\n' + line : line;
    TRY(write_at(file, text, size_, path()));
    size_ += static_cast<off_t>(text.size());
  }
  torn_ = false;
  struct stat status {};
  if (fstat(file_.get(), &status) == 0) changed_ = status.st_ctim;
  return {};
}

std::string Journal::path() const {
  return store_->jobs.path_of(to_string(record_.id));
}

}  // namespace pinfold::ledger
