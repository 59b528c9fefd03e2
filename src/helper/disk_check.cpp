#include "helper/disk_check.h"

#include <fcntl.h>
#include <sys/vfs.h>

#include "base/directory.h"
#include "base/text.h"
#include "helper/disk_work.h"

namespace pinfold::helper {

void await_answer(const std::string& path, Access access) {
  // NFS answers a stat from its cache, but asks the server for this.
  struct statfs disk {};
  std::string there = path;
  while (statfs(there.c_str(), &disk) != 0 && there != parent_path(there)) {
    there = parent_path(there);
  }
  if (access == Access::read) return;
  // The kernel waits for the thaw before it asks whether we may make such a nameless file.
  const Fd file(open(there.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
}

Status check_answers(std::string_view name, const std::string& path, Access access,
                     Duration timeout) {
  const auto ask = [&](const DiskWork::OnField&) {
    await_answer(path, access);
    return Status();
  };
  return DiskWork(concat(name, ' ', path), timeout, ask).wait();
}

}  // namespace pinfold::helper
