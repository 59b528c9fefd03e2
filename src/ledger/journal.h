// A live job's file. Its first line is the Record, and each later one a whole Progress, of which
// the last undamaged one counts. So a crash in a write loses that write alone.
//
// The file's lock is the job's lock: whoever changes the job holds it, and takes it before the
// ledger's. Reading needs none.
#pragma once

#include <sys/types.h>

#include <string>

#include "base/fd.h"
#include "base/result.h"
#include "ledger/record.h"
#include "ledger/store.h"

namespace pinfold::ledger {

class Journal {
 public:
  class [[nodiscard]] Lock {
   public:
    explicit Lock(int fd) : fd_(fd) {}
    Lock(Lock&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Lock& operator=(Lock&&) = delete;
    ~Lock() { release(); }
    void release();

   private:
    int fd_;
  };

  enum class Wait : bool { no, yes };

  // ENOENT: there is no such job. EBADMSG: its record is damaged. ENOTSUP: a later release's.
  static Result<Journal> open(const Store& store, const JobId& id);
  // Writes the file, in place of any that is there. It is locked from birth: hand that lock to
  // adopt_lock(). The caller holds the ledger's lock.
  static Result<Journal> create(const Store& store, Record record);
  // The same for a damaged or missing file, keeping what progress can still be read. Not locked.
  static Status restore(const Store& store, const Record& record);

  Lock adopt_lock() const { return Lock(file_.get()); }
  // Takes the lock and catches up with what others have saved. `gone`: this run has been released.
  // EWOULDBLOCK: another holds the lock, and `wait` said no. ETIMEDOUT: see "base/file_lock.h".
  Result<Lock> lock(Wait wait = Wait::yes);
  // The same, for a caller that cannot wait as long as lock_timeout.
  Result<Lock> lock_within(Duration at_most);

  [[nodiscard]] const Record& record() const { return record_; }
  [[nodiscard]] const std::string& record_line() const { return record_line_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }
  // Changes made through this are stored by save(). Both need the lock.
  [[nodiscard]] Progress& progress() { return progress_; }
  Status save();
  // Sets disk space aside for the few saves that a job's end still needs.
  Status reserve();

 private:
  Status load();
  // A descriptor of its own where `file_` cannot be written, and else none.
  Result<Fd> reopen_to_write() const;
  [[nodiscard]] std::string path() const;

  const Store* store_ = nullptr;
  Fd file_;
  bool read_only_ = false;  // as its file system was when we opened it
  Record record_;
  std::string record_line_;
  Progress progress_;
  off_t size_ = 0;  // of the file as we last saw it
  timespec changed_{};
  bool torn_ = false;  // its last line has no end
};

}  // namespace pinfold::ledger
