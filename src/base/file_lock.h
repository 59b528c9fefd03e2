// An open file's exclusive lock, which the kernel drops when its holder dies, and the one way to
// wait for it.
//
// A wait that lasts is announced, with the holder. A holder that is stopped is continued, and one
// that no job depends on is killed when half the timeout has passed. A wait that fails has changed
// nothing. Its error is ETIMEDOUT, and names the holder.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include "base/fd.h"
#include "base/result.h"
#include "base/units.h"

namespace pinfold {

class Directory;

struct LockWait {
  // For one holder. It starts again whenever the lock changes hands or the file changes.
  Duration timeout = std::chrono::minutes(1);
  // For the whole wait, however the queue moves. With 0, a lock that is held gives EWOULDBLOCK.
  Duration at_most = 20 * timeout;
};

// `name` is for messages.
Status lock_file(int fd, std::string_view name, LockWait wait = {});
void unlock_file(int fd);

// Opens a file that exists only to be locked, and makes it if it is missing. Unlike O_CREAT, this
// does not wait for a frozen file system if the file is there.
Result<Fd> open_lock_file(const Directory& directory, const std::string& name);

// The lock, for as long as this lives.
class FileLock {
 public:
  FileLock() = default;
  FileLock(FileLock&&) noexcept = default;
  FileLock& operator=(FileLock&&) noexcept = default;
  // Closing would not do: a child that another thread has forked meanwhile shares the open file.
  ~FileLock() {
    if (file_) unlock_file(file_.get());
  }

  static Result<FileLock> take(Fd file, std::string_view name, LockWait wait = {}) {
    TRY(lock_file(file.get(), name, wait));
    FileLock lock;
    lock.file_ = std::move(file);
    return lock;
  }
  // The same, of open_lock_file().
  static Result<FileLock> take(const Directory& directory, const std::string& name,
                               LockWait wait = {});

 private:
  Fd file_;
};

}  // namespace pinfold
