// The system calls that glibc 2.28 or the headers of Linux 4.18 do not know. A kernel that lacks
// one answers ENOSYS. All of these may be used between fork and exec.
#pragma once

#include <sys/types.h>

#include <cstddef>

#include "base/fd.h"

namespace pinfold {

[[nodiscard]] pid_t thread_id();

// Fills `buffer` with dirent64 records, as getdents64 does.
[[nodiscard]] ssize_t read_entries(int directory, char* buffer, size_t size);

// From Linux 5.3. On failure the result is closed, and errno says why.
[[nodiscard]] Fd open_pidfd(pid_t pid);
bool signal_pidfd(const Fd& pidfd, int signal);

// As fork(), but the child is born in the v2 cgroup that is open as `cgroup`. From Linux 5.7.
[[nodiscard]] pid_t fork_into_cgroup(int cgroup);

// Closes every descriptor from `first` on, on any kernel: now, or at the next exec.
enum class Closing : bool { now, at_exec };
void close_from(int first, Closing when);

}  // namespace pinfold
