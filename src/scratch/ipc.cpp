#include "scratch/ipc.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/shm.h>
#include <unistd.h>

#include <cerrno>
#include <functional>
#include <map>

#include "base/directory.h"

namespace pinfold::scratch {
namespace {

constexpr const char* kOwnNamespace = "/proc/thread-self/ns/ipc";
// A new namespace would start with the kernel's defaults, which sites often raise.
constexpr const char* kLimits[] = {
    "kernel/shmmax",        "kernel/shmall",     "kernel/shmmni",        "kernel/shm_rmid_forced",
    "kernel/sem",           "kernel/msgmax",     "kernel/msgmnb",        "kernel/msgmni",
    "fs/mqueue/queues_max", "fs/mqueue/msg_max", "fs/mqueue/msgsize_max"};

// `work` may move this thread to another IPC namespace.
Status and_come_back(const std::function<Status()>& work) {
  const Fd home(open(kOwnNamespace, O_RDONLY | O_CLOEXEC));
  if (!home) return os_error("open", kOwnNamespace);
  Status done = work();
  if (setns(home.get(), CLONE_NEWIPC) != 0 && done) return os_error("leave an IPC namespace");
  return done;
}

// The kernel would free them with the namespace, but only some time later.
Bytes remove_segments() {
  shm_info all{};
  const int last = shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&all));
  for (int index = 0; index <= last; ++index) {
    shmid_ds ignored{};
    if (const int id = shmctl(index, SHM_STAT, &ignored); id >= 0) shmctl(id, IPC_RMID, nullptr);
  }
  return {(all.shm_rss + all.shm_swp) * static_cast<uint64_t>(getpagesize())};
}

}  // namespace

Status make_ipc(const std::string& file) {
  const Directory directory = TRY(Directory::ensure(parent_path(file), 0700));
  TRY(directory.open_file(base_name(file), O_RDONLY | O_CREAT));
  const Directory settings = TRY(Directory::open("/proc/sys"));
  std::map<std::string, std::string> limits;
  for (const char* name : kLimits) {
    if (auto value = settings.read(name)) limits[name] = std::move(*value);
  }
  return and_come_back([&]() -> Status {
    if (unshare(CLONE_NEWIPC) != 0) return os_error("make an IPC namespace");
    for (const auto& [name, value] : limits) {
      if (settings.read(name).value_or("") != value) TRY(settings.set(name, value));
    }
    if (mount(kOwnNamespace, file.c_str(), nullptr, MS_BIND, nullptr) == 0) return {};
    return os_error("mount an IPC namespace on", file);
  });
}

Result<std::optional<Bytes>> remove_ipc(const std::string& file) {
  const Fd space(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!space && errno == ENOENT) return std::nullopt;
  std::optional<Bytes> held;
  TRY(and_come_back([&]() -> Status {
    // After a reboot it is a plain file.
    if (setns(space.get(), CLONE_NEWIPC) == 0) held = remove_segments();
    return {};
  }));
  umount2(file.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
  // This also takes the mount out of every other mount namespace.
  if (unlink(file.c_str()) != 0 && errno != ENOENT) return os_error("remove", file);
  return held;
}

}  // namespace pinfold::scratch
