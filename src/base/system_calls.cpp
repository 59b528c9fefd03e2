#include "base/system_calls.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>

#include "base/each_entry.h"
#include "base/text.h"

namespace pinfold {
namespace {

// From Linux 5.1 on, a new call has the same number on every architecture but Alpha and MIPS.
constexpr long kPidfdSendSignal = 424;
constexpr long kPidfdOpen = 434;
constexpr long kClone3 = 435;
constexpr long kCloseRange = 436;
#ifdef SYS_pidfd_send_signal
static_assert(kPidfdSendSignal == SYS_pidfd_send_signal, "this architecture is not supported");
#endif

constexpr uint64_t kCloneIntoCgroup = uint64_t{1} << 33;
constexpr unsigned kCloseRangeAtExec = 1U << 2;

// The kernel's struct clone_args.
struct CloneArguments {
  uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, set_tid,
      set_tid_size, cgroup;
};

void close_one(int fd, Closing when) {
  when == Closing::now ? close(fd) : fcntl(fd, F_SETFD, FD_CLOEXEC);
}

// The limit on descriptors can be a billion, so it is better to ask which are open.
bool close_listed(int first, Closing when) {
  const Fd list(open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return each_entry(list.get(), [&](const dirent64& entry) {
    const int fd = parse_integer<int>(entry.d_name).value_or(-1);
    if (fd >= first && fd != list.get()) close_one(fd, when);
    return true;
  });
}

}  // namespace

pid_t thread_id() {
  return static_cast<pid_t>(syscall(SYS_gettid));
}

ssize_t read_entries(int directory, char* buffer, size_t size) {
  return syscall(SYS_getdents64, directory, buffer, size);
}

Fd open_pidfd(pid_t pid) {
  return Fd(static_cast<int>(syscall(kPidfdOpen, pid, 0)));
}

bool signal_pidfd(const Fd& pidfd, int signal) {
  return syscall(kPidfdSendSignal, pidfd.get(), signal, nullptr, 0) == 0;
}

pid_t fork_into_cgroup(int cgroup) {
  CloneArguments arguments{
      .flags = kCloneIntoCgroup, .exit_signal = SIGCHLD, .cgroup = static_cast<uint64_t>(cgroup)};
  return static_cast<pid_t>(syscall(kClone3, &arguments, sizeof arguments));
}

void close_from(int first, Closing when) {
  // The call needs Linux 5.9, and its flag 5.11.
  if (syscall(kCloseRange, first, ~0U, when == Closing::now ? 0 : kCloseRangeAtExec) == 0) return;
  if (close_listed(first, when)) return;
  // No descriptor was free for the list.
  for (int fd = first, limit = getdtablesize(); fd < limit; ++fd) close_one(fd, when);
}

}  // namespace pinfold
