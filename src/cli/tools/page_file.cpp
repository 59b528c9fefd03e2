#include "cli/tools/page_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/text.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

constexpr const char* kPageRemedy = "give --html a file in a directory that you can write to";

// A page that is named by a symbolic link replaces the link's target.
std::string without_links(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) == nullptr ? path : resolved;
}

// After a forgotten FILE, --html takes the name of the reports for its own.
bool holds_reports(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  char first = 0;
  const bool is_json_or_gzip =
      file && read(file.get(), &first, 1) == 1 && (first == '{' || first == '\x1f');
  return is_json_or_gzip || base_name(path).find(".jsonl") != std::string::npos;
}

}  // namespace

Result<PageFile> PageFile::open(const std::string& path) {
  PageFile file;
  if (path == "-") return file;
  if (path.starts_with("--")) {
    return Error{concat("--html needs a file, and ", quote(path), " looks like an option"),
                 "name the file after --html, or write ./" + printable(path), EINVAL};
  }
  // Only the kernel knows which links may be followed: not another user's in /tmp, for one.
  const Fd old(::open(path.c_str(), O_PATH | O_CLOEXEC));
  const int fault = errno;
  const std::string target = old ? without_links(concat("/proc/self/fd/", old.get())) : path;
  const std::string shown = printable(path, 4096);
  const auto refusal = [&](int code) {
    return os_error(code, "write", shown).with_remedy(kPageRemedy);
  };
  const mode_t mask = umask(0);
  umask(mask);
  file.mode_ = 0666 & ~mask;
  if (struct stat status{}; old && fstat(old.get(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) {
      return Error{shown + " is not a regular file",
                   "give --html the name of a file, or - for standard output", EINVAL};
    }
    if (holds_reports(target) && !target.ends_with(".html")) {
      return Error{concat(shown, " seems to hold reports, which the page would replace"),
                   "give --html a name of its own, such as page.html", EEXIST};
    }
    if (access(target.c_str(), W_OK) != 0) return refusal(errno);
    file.mode_ = status.st_mode & 0777;
  } else if (fault != ENOENT || path.ends_with('/')) {
    return refusal(fault);
  }
  const bool is_here = target.find('/') == std::string::npos;
  auto directory = Directory::open(is_here ? "." : without_links(parent_path(target)));
  if (!directory) return refusal(directory.error().code);
  if (faccessat(directory->fd(), ".", W_OK, 0) != 0) return refusal(errno);
  file.directory_ = std::move(directory).take();
  file.name_ = base_name(target);
  return file;
}

Status PageFile::write(std::string_view page) const {
  if (!directory_) return print(page);
  const Status written = directory_.replace(name_, page, mode_);
  if (written) return {};
  // The error may name the temporary file.
  return os_error(written.error().code, "write", printable(directory_.path_of(name_), 4096))
      .with_remedy(kPageRemedy);
}

}  // namespace pinfold::cli
