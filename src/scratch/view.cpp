#include "scratch/view.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "base/fd.h"

namespace pinfold::scratch {

const char* View::enter() const {
  if (!ipc.empty()) {
    const Fd space(open(ipc.c_str(), O_RDONLY | O_CLOEXEC));
    if (!space || setns(space.get(), CLONE_NEWIPC) != 0) return "enter the job's IPC namespace";
  }
  if (tmp.empty() && shm.empty()) return nullptr;
  // The host's later mounts, such as the automounter's, still arrive. Ours do not go back.
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) {
    return "make a mount namespace";
  }
  const auto bind = [](const std::string& source, const char* target) {
    return source.empty() || mount(source.c_str(), target, nullptr, MS_BIND, nullptr) == 0;
  };
  // The first may lie in the host's /dev/shm.
  if (!bind(tmp, "/tmp")) return "mount the job's /tmp";
  return bind(shm, "/dev/shm") ? nullptr : "mount the job's /dev/shm";
}

helper::Reply to_fields(const View& view) {
  helper::Reply fields{{"tmp", view.tmp}, {"shm", view.shm}, {"ipc", view.ipc}};
  std::erase_if(fields, [](const helper::Field& field) { return field.value.empty(); });
  return fields;
}

View view_in(const helper::Reply& fields) {
  return {value_of(fields, "tmp"), value_of(fields, "shm"), value_of(fields, "ipc")};
}

}  // namespace pinfold::scratch
