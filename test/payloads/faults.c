// A library for LD_PRELOAD that makes the kernel look old or faulty to Pinfold's programs, and
// leaves their jobs alone. test/harness/faults.py describes the variables that it reads.
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *hidden, *calls, *pattern, *action;
static long nth;
static _Atomic long* seen;  // shared with the children that work on disks
static pid_t target;
static bool stops_task;
static long entry_stops;

// Every call from pidfd_send_signal (Linux 5.1) on is unknown.
static void hide_new_calls(void) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, SYS_pidfd_send_signal, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog program = {sizeof filter / sizeof filter[0], filter};
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) abort();
}

__attribute__((constructor)) static void configure(void) {
  if (strncmp(program_invocation_short_name, "pinfold", strlen("pinfold")) != 0) return;
  if (getenv("FAULT_OLD_CALLS")) hide_new_calls();
  hidden = getenv("FAULT_HIDE");
  calls = getenv("FAULT_CALLS");
  pattern = getenv("FAULT_PATH");
  action = getenv("FAULT_ACTION");
  const char* count = getenv("FAULT_NTH");
  nth = count ? strtol(count, NULL, 10) : 0;
  const char* stops = getenv("FAULT_STOP_ENTRY");
  entry_stops = stops ? strtol(stops, NULL, 10) : 0;
  seen = mmap(NULL, sizeof *seen, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  target = getpid();
  stops_task = getenv("FAULT_STOP_TASK") != NULL;
}

static bool listed(const char* list, const char* word) {
  const size_t length = strlen(word);
  for (const char* at = list; at && length > 0 && (at = strstr(at, word)); at++) {
    if ((at == list || at[-1] == ',') && (at[length] == ',' || at[length] == '\0')) return true;
  }
  return false;
}

static bool is_hidden(const char* name) {
  if (!listed(hidden, basename(name))) return false;
  errno = ENOENT;
  return true;
}

// The path of `name` in the directory `fd`, or of `fd` itself if `name` is empty.
static void resolve(int fd, const char* name, char* path, size_t size) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  ssize_t length = name[0] == '/' || fd == AT_FDCWD ? 0 : readlink(link, path, size / 2);
  if (length < 0) length = 0;
  snprintf(path + length, size - length, "%s%s", length > 0 && name[0] ? "/" : "", name);
}

// A child that writes to a disk for the target counts as a part of it.
static bool is_disk_worker(void) {
  char name[16] = "";
  prctl(PR_GET_NAME, name);
  return strcmp(name, "pinfold-disk") == 0 && getppid() == target;
}

// On the target's standard error, which such a child does not have.
static void announce(const char* call, const char* path) {
  char text[PATH_MAX + 64];
  snprintf(text, sizeof text, "/proc/%d/fd/2", target);
  const long errors = getpid() == target ? dup(STDERR_FILENO)
                                         : syscall(SYS_openat, AT_FDCWD, text, O_WRONLY | O_APPEND);
  syscall(SYS_write, errors, text,
          snprintf(text, sizeof text, "faults: struck %s %s\n", call, path));
  close((int)errors);
}

static void signal_target(int number) {
  // With kill(), this thread would run on until another had taken the signal.
  if (getpid() == target) {
    syscall(SYS_tgkill, target, syscall(SYS_gettid), number);
    return;
  }
  kill(target, number);
  if (number == SIGKILL) kill(getpid(), number);
}

// Whether the call is to fail, with errno set.
static bool strikes(const char* call, int fd, const char* name) {
  if (!listed(calls, call) || (getpid() != target && !is_disk_worker())) return false;
  char path[PATH_MAX];
  resolve(fd, name, path, sizeof path);
  if (fnmatch(pattern, path, 0) != 0 || (nth != 0 && ++*seen != nth)) return false;
  announce(call, path);
  if (strcmp(action, "kill") == 0) signal_target(SIGKILL);
  if (strcmp(action, "stop") == 0) signal_target(SIGSTOP);
  errno = (int)strtol(action, NULL, 10);
  return errno != 0;
}

static int open_with(int fd, const char* name, int flags, va_list more) {
  const mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(more, int) : 0;
  if (is_hidden(name) || strikes(flags & O_CREAT ? "create" : "open", fd, name)) return -1;
  return (int)syscall(SYS_openat, fd, name, flags, mode);
}

int open(const char* name, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const int opened = open_with(AT_FDCWD, name, flags, more);
  va_end(more);
  return opened;
}

int openat(int fd, const char* name, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const int opened = open_with(fd, name, flags, more);
  va_end(more);
  return opened;
}

// What _FORTIFY_SOURCE turns some calls into.
int __open_2(const char* name, int flags) {
  return open(name, flags, 0);
}

int __openat_2(int fd, const char* name, int flags) {
  return openat(fd, name, flags, 0);
}

int fstatat(int fd, const char* name, struct stat* status, int flags) {
  return is_hidden(name) ? -1 : (int)syscall(SYS_newfstatat, fd, name, status, flags);
}

int mkdirat(int fd, const char* name, mode_t mode) {
  return strikes("mkdir", fd, name) ? -1 : (int)syscall(SYS_mkdirat, fd, name, mode);
}

int unlinkat(int fd, const char* name, int flags) {
  return strikes("remove", fd, name) ? -1 : (int)syscall(SYS_unlinkat, fd, name, flags);
}

int rmdir(const char* name) {
  return unlinkat(AT_FDCWD, name, AT_REMOVEDIR);
}

int renameat(int from_fd, const char* from, int to_fd, const char* to) {
  if (strikes("rename", to_fd, to)) return -1;
  return (int)syscall(SYS_renameat2, from_fd, from, to_fd, to, 0);
}

ssize_t read(int fd, void* data, size_t size) {
  return strikes("read", fd, "") ? -1 : syscall(SYS_read, fd, data, size);
}

// What a job's user can do to a task from the moment that it has their id.
static void stop_if_exposed(void) {
  if (stops_task && getuid() != 0) kill(getpid(), SIGSTOP);
}

// A new task calls this before it tells its supervisor that it is inside the job.
pid_t setsid(void) {
  for (long i = 0; i < entry_stops; ++i) {
    announce("setsid", "");
    kill(getpid(), SIGSTOP);
  }
  return (pid_t)syscall(SYS_setsid);
}

int execvp(const char* file, char* const arguments[]) {
  stop_if_exposed();
  return execvpe(file, arguments, environ);
}

ssize_t write(int fd, const void* data, size_t size) {
  stop_if_exposed();
  return fd > STDERR_FILENO && strikes("write", fd, "") ? -1 : syscall(SYS_write, fd, data, size);
}

ssize_t pwrite(int fd, const void* data, size_t size, off_t at) {
  return strikes("write", fd, "") ? -1 : syscall(SYS_pwrite64, fd, data, size, at);
}

int ftruncate(int fd, off_t size) {
  return strikes("write", fd, "") ? -1 : (int)syscall(SYS_ftruncate, fd, size);
}

int fdatasync(int fd) {
  return strikes("flush", fd, "") ? -1 : (int)syscall(SYS_fdatasync, fd);
}
