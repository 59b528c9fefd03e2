#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <optional>
#include <thread>

#include "base/directory.h"
#include "base/log.h"
#include "base/text.h"
#include "proc/blocker.h"

namespace pinfold {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLookAtHolderEvery = 500ms;
constexpr Duration kAnnounceHolderAfter = 3s;
constexpr Duration kBriefWait = 500ms;

// No job is lost with one of these, and the next holder completes what it has left half done.
bool is_expendable(const proc::Blocker& holder) {
  return holder.name == "pinfold-agent" || holder.name == "pinfold-tools";
}

Duration last_change(int fd) {
  struct stat status {};
  fstat(fd, &status);
  return std::chrono::seconds(status.st_ctim.tv_sec) + Duration(status.st_ctim.tv_nsec);
}

// Only a signal handler could end a blocking flock(), and a library may install none. So this tries
// again, after an eighth of the time that it has waited: a long queue then costs few system calls,
// and the lock is seldom idle.
class LockWaiter {
 public:
  LockWaiter(int fd, std::string_view name, LockWait wait) : fd_(fd), name_(name), wait_(wait) {}

  Status take() {
    const Duration look_every =
        std::min({kLookAtHolderEvery, wait_.timeout / 8, wait_.at_most / 2});
    const Duration end = began_ + wait_.at_most;
    for (Duration next_look = began_ + look_every;;) {
      const Duration pause = std::max<Duration>((uptime() - hopeful_since_) / 8, 50us);
      std::this_thread::sleep_for(std::min(pause, std::min(next_look, end) - uptime()));
      if (flock(fd_, LOCK_EX | LOCK_NB) == 0) return {};
      if (errno != EWOULDBLOCK) return os_error("lock", name_);
      if (uptime() >= end) return timed_out();
      if (uptime() < next_look) continue;
      look();
      if (uptime() - held_since_ >= wait_.timeout) return timed_out();
      next_look = uptime() + look_every;
    }
  }

 private:
  void look() {
    // Reading /proc/locks holds up every lock on the host, so a queue that moves does without.
    const Duration change = last_change(fd_);
    const bool has_changed = std::exchange(change_, change) != change;
    const auto holder = has_changed ? std::nullopt : proc::lock_holder(fd_);
    const pid_t before = std::exchange(holder_pid_, holder ? holder->pid : 0);
    if (has_changed || (before != 0 && before != holder_pid_)) {
      held_since_ = uptime();
      if (held_since_ - began_ >= wait_.timeout) announce("many processes are taking turns at it");
    } else if (!holder || !get_rid_of(*holder)) {
      if (uptime() - held_since_ >= std::min(kAnnounceHolderAfter, wait_.timeout / 4)) {
        announce(held_by(holder));
      }
    }
  }

  // Returns whether the holder was signalled.
  bool get_rid_of(const proc::Blocker& holder) {
    // SIGKILL would not end a wait for a disk, and the next holder would wait there too.
    const bool is_to_die = is_expendable(holder) && !holder.is_in_disk_wait() &&
                           uptime() - held_since_ >= wait_.timeout / 2;
    if (holder.pid == getpid() || (!is_to_die && !holder.is_stopped())) return false;
    if (!proc::signal_lock_holder(fd_, holder, is_to_die ? SIGKILL : SIGCONT)) return false;
    tell(concat("the lock on ", name_, " was held by ", holder, "; sent it ",
                is_to_die ? "SIGKILL, since no job depends on it" : "SIGCONT"));
    hopeful_since_ = uptime();
    return true;
  }

  static std::string held_by(const std::optional<proc::Blocker>& holder) {
    return holder ? concat("it is held by ", *holder) : "its holder cannot be seen from here";
  }

  // A brief wait may be a kill's, and standard error may be a file on a disk that hangs.
  void tell(const std::string& message) const {
    (wait_.at_most < kBriefWait ? log::warning : log::notice)(message);
  }

  void announce(const std::string& why) {
    if (std::exchange(has_announced_, true)) return;
    tell(concat("waiting for the lock on ", name_, ": ", why));
  }

  [[nodiscard]] Error timed_out() const {
    const auto holder = proc::lock_holder(fd_);
    return {concat("gave up waiting for the lock on ", name_, " after ",
                   format_duration(uptime() - began_), ": ", held_by(holder)),
            holder ? proc::remedy_for(*holder) : "find it with 'lslocks' as root", ETIMEDOUT};
  }

  int fd_;
  std::string_view name_;
  LockWait wait_;
  Duration began_ = uptime();
  Duration held_since_ = began_;
  Duration hopeful_since_ = began_;
  Duration change_ = last_change(fd_);
  pid_t holder_pid_ = 0;
  bool has_announced_ = false;
};

}  // namespace

Status lock_file(int fd, std::string_view name, LockWait wait) {
  if (flock(fd, LOCK_EX | LOCK_NB) == 0) return {};
  if (errno != EWOULDBLOCK || wait.at_most <= 0s) return os_error("lock", name);
  return LockWaiter(fd, name, wait).take();
}

void unlock_file(int fd) {
  flock(fd, LOCK_UN);
}

Result<Fd> open_lock_file(const Directory& directory, const std::string& name) {
  auto file = directory.open_file(name, O_RDWR);
  if (file || file.error().code != ENOENT) return file;
  return directory.open_file(name, O_RDWR | O_CREAT);
}

Result<FileLock> FileLock::take(const Directory& directory, const std::string& name,
                                LockWait wait) {
  return take(TRY(open_lock_file(directory, name)), directory.path_of(name), wait);
}

}  // namespace pinfold
