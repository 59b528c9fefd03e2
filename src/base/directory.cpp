#include "base/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/each_entry.h"
#include "base/system_calls.h"
#include "base/text.h"

namespace pinfold {
namespace {

constexpr int kDirectoryFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

bool is_directory(int parent, const dirent64& entry) {
  if (entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  struct stat status {};
  return fstatat(parent, entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISDIR(status.st_mode);
}

std::string_view without_last_slashes(std::string_view path) {
  while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  return path;
}

}  // namespace

Result<Directory> Directory::open(const std::string& path) {
  Fd fd(::open(path.c_str(), kDirectoryFlags));
  if (!fd) return os_error("open", path);
  return Directory(std::move(fd), std::string(without_last_slashes(path)));
}

Result<Directory> Directory::ensure(const std::string& path, mode_t mode) {
  auto opened = open(path);
  if (opened || opened.error().code != ENOENT || parent_path(path) == path) return opened;
  return TRY(ensure(parent_path(path), 0755)).ensure_child(base_name(path), mode);
}

Result<Directory> Directory::ensure_for_owner(const std::string& path, mode_t mode) {
  Directory directory = TRY(ensure(path, mode));
  struct stat status {};
  if (fstat(directory.fd(), &status) == 0 && status.st_uid != 0 && geteuid() == 0) {
    directory.new_owner_ = {status.st_uid, status.st_gid};
  }
  return directory;
}

void Directory::give_to_owner(int entry) const {
  if (new_owner_) static_cast<void>(!fchown(entry, new_owner_->first, new_owner_->second));
}

std::string Directory::path_of(std::string_view name) const {
  std::string path;
  path.reserve(path_.size() + 1 + name.size());
  if (path_.size() != 1 || path_[0] != '/') path += path_;
  path += '/';
  path += name;
  return path;
}

Error Directory::failure(std::string_view action, std::string_view name) const {
  const int code = errno;
  return os_error(code, action, printable(path_of(name), 1024));
}

Result<Directory> Directory::child(const std::string& name) const {
  Directory child(TRY(open_file(name, kDirectoryFlags)), path_of(name));
  child.new_owner_ = new_owner_;
  return child;
}

Result<Directory> Directory::parent() const {
  return Directory(TRY(open_file("..", kDirectoryFlags)), parent_path(path_));
}

Result<Directory> Directory::make_child(const std::string& name, mode_t mode) const {
  if (mkdirat(fd(), name.c_str(), mode) != 0) return failure("make", name);
  auto made = child(name);
  if (!made) {
    remove_directory(name).ignore();
    return made;
  }
  fchmod(made->fd(), mode);
  give_to_owner(made->fd());
  return made;
}

Result<Directory> Directory::ensure_child(const std::string& name, mode_t mode) const {
  auto opened = child(name);
  if (opened || opened.error().code != ENOENT) return opened;
  auto made = make_child(name, mode);
  if (made || made.error().code != EEXIST) return made;
  return child(name);
}

bool Directory::has(const std::string& name) const {
  struct stat status {};
  return fstatat(fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

Result<Fd> Directory::open_file(const std::string& name, int flags, mode_t mode) const {
  flags |= O_CLOEXEC | O_NOFOLLOW | O_NOCTTY;
  // Only a new file is given away: one that is there may be root's own, which somebody has linked.
  if (new_owner_ && (flags & O_CREAT) != 0) {
    if (Fd made(openat(fd(), name.c_str(), flags | O_EXCL, mode)); made) {
      give_to_owner(made.get());
      return made;
    }
  }
  Fd file(openat(fd(), name.c_str(), flags, mode));
  if (!file) return failure("open", name);
  return file;
}

Result<std::string> Directory::read(const std::string& name, size_t limit) const {
  const Fd file = TRY(open_file(name, O_RDONLY));
  return read_all(file.get(), path_of(name), limit);
}

Status Directory::set(const std::string& name, std::string_view value) const {
  const Fd file(openat(fd(), name.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW));
  if (file && TEMP_FAILURE_RETRY(write(file.get(), value.data(), value.size())) >= 0) return {};
  const int code = errno;
  return os_error(code, concat("write ", quote(value), " to"), printable(path_of(name), 1024));
}

Status Directory::replace(const std::string& name, std::string_view content, mode_t mode) const {
  const std::string draft = concat('.', name, '.', thread_id());
  const Status replaced = [&]() -> Status {
    const Fd file = TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC, mode));
    fchmod(file.get(), mode);
    TRY(write_all(file.get(), content, path_of(name)));
    if (renameat(fd(), draft.c_str(), fd(), name.c_str()) != 0) return failure("replace", name);
    return {};
  }();
  if (replaced) return {};
  remove_file(draft).ignore();
  return replaced.error();
}

Result<std::vector<std::string>> Directory::list() const {
  return entries(false);
}

Result<std::vector<std::string>> Directory::list_directories() const {
  return entries(true);
}

Result<std::vector<std::string>> Directory::entries(bool directories_only) const {
  std::vector<std::string> names;
  const auto take = [&](const dirent64& entry) {
    if (!directories_only || is_directory(fd(), entry)) names.emplace_back(entry.d_name);
    return true;
  };
  if (!each_entry_from_start(fd(), take)) return os_error("list", path_);
  return names;
}

Status Directory::remove_file(const std::string& name) const {
  if (unlinkat(fd(), name.c_str(), 0) == 0 || errno == ENOENT) return {};
  return failure("remove", name);
}

Status Directory::remove_directory(const std::string& name) const {
  // ENODEV: a cgroup that someone else is removing.
  if (unlinkat(fd(), name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT || errno == ENODEV) {
    return {};
  }
  return failure("remove", name);
}

std::string parent_path(std::string_view path) {
  path = without_last_slashes(path);
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string base_name(std::string_view path) {
  path = without_last_slashes(path);
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace pinfold
