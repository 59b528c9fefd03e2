#include "cgroup/note.h"

#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"

namespace pinfold::cgroup {
namespace {

// Root reads only what root wrote: a cgroup's owner can write user attributes.
std::string attribute(std::string_view name) {
  return concat(geteuid() == 0 ? "trusted" : "user", ".pinfold.", name);
}

}  // namespace

bool write_note(const Directory& cgroup, std::string_view name, std::string_view text) {
  return fsetxattr(cgroup.fd(), attribute(name).c_str(), text.data(), text.size(), 0) == 0;
}

Status create_note(const Directory& cgroup, std::string_view name, std::string_view text) {
  const std::string key = attribute(name);
  if (fsetxattr(cgroup.fd(), key.c_str(), text.data(), text.size(), XATTR_CREATE) == 0) return {};
  return os_error("leave a note on", cgroup.path());
}

void remove_note(const Directory& cgroup, std::string_view name) {
  fremovexattr(cgroup.fd(), attribute(name).c_str());
}

std::optional<std::string> read_note(const Directory& cgroup, std::string_view name) {
  const std::string key = attribute(name);
  if (fgetxattr(cgroup.fd(), key.c_str(), nullptr, 0) < 0) return std::nullopt;
  std::string text(XATTR_SIZE_MAX, '\0');
  const ssize_t size = fgetxattr(cgroup.fd(), key.c_str(), text.data(), text.size());
  if (size < 0) return std::nullopt;
  text.resize(size);
  return text;
}

}  // namespace pinfold::cgroup
