#include "scratch/tree_removal.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>

#include "base/each_entry.h"
#include "base/fd.h"
#include "base/text.h"

namespace pinfold::scratch {
namespace {

constexpr int kAsDirectory = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
constexpr uint64_t kBlockSize = 512;

class Removal {
 public:
  Removal(Fd top, Duration deadline, Bytes& size)
      : top_(std::move(top)), deadline_(deadline), size_(size) {}

  [[nodiscard]] bool is_late() const { return uptime() >= deadline_; }
  [[nodiscard]] const std::optional<Error>& obstacle() const { return obstacle_; }

  // Empties the directories that are in the top one now. Returns whether it changed anything.
  bool pass() {
    has_changed_ = false;
    obstacle_.reset();
    lseek(top_.get(), 0, SEEK_SET);
    each_name(top_.get(), [&](const char* name) {
      if (!is_hoisted(name)) return take_out(top_.get(), name);
      const Fd directory(openat(top_.get(), name, kAsDirectory));
      if (!directory) return note(false, name);
      each_name(directory.get(), [&](const char* entry) { take_out(directory.get(), entry); });
      const bool is_gone = unlinkat(top_.get(), name, AT_REMOVEDIR) == 0;
      if (is_gone || errno != ENOTEMPTY) note(is_gone, name);
    });
    return has_changed_;
  }

 private:
  static bool is_hoisted(std::string_view name) { return name.starts_with("inode-"); }

  void note(bool has_worked, const char* name) {
    if (has_worked) {
      has_changed_ = true;
    } else if (const int code = errno; code != ENOENT) {
      obstacle_ = os_error(code, "remove", quote(name));
    }
  }

  template <typename Visit>
  void each_name(int directory, Visit visit) {
    each_entry(directory, [&](const dirent64& entry) {
      if (is_late()) return false;
      visit(entry.d_name);
      return true;
    });
  }

  void take_out(int directory, const char* name) {
    struct stat status {};
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) != 0) {
      return note(false, name);
    }
    if (S_ISDIR(status.st_mode)) {
      // A full disk may have no room for another name, so an empty one goes at once.
      const std::string hoisted = concat("inode-", status.st_ino);
      return note(unlinkat(directory, name, AT_REMOVEDIR) == 0 ||
                      renameat(directory, name, top_.get(), hoisted.c_str()) == 0,
                  name);
    }
    const bool is_gone = unlinkat(directory, name, 0) == 0;
    note(is_gone, name);
    if (is_gone && status.st_nlink == 1) size_ += Bytes{status.st_blocks * kBlockSize};
  }

  Fd top_;
  Duration deadline_;
  Bytes& size_;
  bool has_changed_ = false;
  std::optional<Error> obstacle_;
};

// A user can take the name once the real one is gone, as after a reboot.
bool is_ours(const struct stat& status) {
  return S_ISDIR(status.st_mode) && status.st_uid == 0 && (status.st_mode & 077) == 0;
}

}  // namespace

Status remove_tree(const std::string& top, Duration deadline, Removed& removed) {
  Fd directory(open(top.c_str(), kAsDirectory));
  const bool is_missing = !directory && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP);
  struct stat status {};
  if (!is_missing && (!directory || fstat(directory.get(), &status) != 0)) {
    return os_error("open", top);
  }
  removed.is_complete = !is_ours(status);
  if (removed.is_complete || flock(directory.get(), LOCK_EX | LOCK_NB) != 0) return {};

  Removal removal(std::move(directory), deadline, removed.size);
  while (removal.pass() && !removal.is_late()) {
  }
  removed.is_complete = rmdir(top.c_str()) == 0 || errno == ENOENT;
  if (removed.is_complete) return {};
  const Error last = os_error("remove", top);
  if (removal.is_late()) return {};
  return (removal.obstacle() ? removal.obstacle()->during(top) : last)
      .with_remedy("unmount whatever is mounted in there");
}

}  // namespace pinfold::scratch
