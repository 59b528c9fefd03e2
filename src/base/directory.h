// An open directory. Its files are reached relative to it and never through a symbolic link, so a
// path that changes under us leads nowhere else. Errors name the operation and the whole path.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace pinfold {

class Directory {
 public:
  Directory() = default;
  static Result<Directory> open(const std::string& path);
  // Opens `path`, making it with `mode` (whatever the umask) and its parents where they are
  // missing.
  static Result<Directory> ensure(const std::string& path, mode_t mode);
  // The same for a directory that may be an admin user's. What root makes beneath it is then that
  // user's too, who would otherwise be shut out by one command of root's.
  static Result<Directory> ensure_for_owner(const std::string& path, mode_t mode);

  explicit operator bool() const { return static_cast<bool>(fd_); }
  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path_of(std::string_view name) const;

  Result<Directory> child(const std::string& name) const;
  Result<Directory> parent() const;
  // Fails with EEXIST if it is there already.
  Result<Directory> make_child(const std::string& name, mode_t mode) const;
  Result<Directory> ensure_child(const std::string& name, mode_t mode) const;

  [[nodiscard]] bool has(const std::string& name) const;
  Result<Fd> open_file(const std::string& name, int flags, mode_t mode = 0600) const;
  Result<std::string> read(const std::string& name, size_t limit = kMaxFileSize) const;
  // One write to a file that exists, as the kernel's control files want it.
  Status set(const std::string& name, std::string_view value) const;
  // Readers see the old content or the new, whatever crashes when.
  Status replace(const std::string& name, std::string_view content, mode_t mode) const;

  Result<std::vector<std::string>> list() const;
  Result<std::vector<std::string>> list_directories() const;
  // Both succeed if there is no such entry.
  Status remove_file(const std::string& name) const;
  Status remove_directory(const std::string& name) const;

 private:
  Directory(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}
  Result<std::vector<std::string>> entries(bool directories_only) const;
  [[nodiscard]] Error failure(std::string_view action, std::string_view name) const;
  void give_to_owner(int entry) const;

  Fd fd_;
  std::string path_;
  std::optional<std::pair<uid_t, gid_t>> new_owner_;
};

// "/a/b" gives "/a" and "b".
[[nodiscard]] std::string parent_path(std::string_view path);
[[nodiscard]] std::string base_name(std::string_view path);

}  // namespace pinfold
