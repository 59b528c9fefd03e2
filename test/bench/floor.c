// floor CPU NODE CPUSET_ROOT MEMORY_ROOT COMMAND...: the least program that does the kernel's share
// of a launch. It makes <job>/<pid>, sets CPUs, nodes and memory, starts the command inside, waits,
// reads two counters and removes both cgroups. On cgroup v2 the two roots are the same.
// floor --kill CGROUP: the same for a teardown on v2. It kills, waits until the cgroup is empty and
// removes it.
#include <err.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cgroup_calls.h"

struct launch {
  const char* cpu;
  const char* node;
  char** command;
  char name[16];  // of the job, and of its leaf
};

static int launch_v2(const struct launch* launch, int root) {
  const int job = make(root, launch->name);
  set(job, "cpuset.cpus", launch->cpu);
  set(job, "cpuset.mems", launch->node);
  set(job, "memory.max", kMemory);
  const int leaf = make(job, launch->name);

  struct clone_args how = {.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = leaf};
  const long child = syscall(SYS_clone3, &how, sizeof how);
  if (child == 0) {
    execv(launch->command[0], launch->command);
    _exit(127);
  }
  const int status = status_of((pid_t)child);

  get(job, "cpu.stat");
  get(job, "memory.peak");
  remove_both(root, job, launch->name);
  return status;
}

// The child shares our memory, and moves itself as a lone thread, which takes no global lock.
static pid_t start_in_v1(int cpuset_leaf, int memory_leaf, char** command) {
  const int cpuset = openat(cpuset_leaf, "tasks", O_WRONLY | O_CLOEXEC);
  const int memory = openat(memory_leaf, "tasks", O_WRONLY | O_CLOEXEC);
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const pid_t child = vfork();
  if (child != 0) return child;
  if (write(cpuset, "0", 1) == 1 && write(memory, "0", 1) == 1) execv(command[0], command);
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  _exit(127);
}

// The cpuset root has cgroup.clone_children set, so the leaf is born with its job's CPUs and nodes.
static int launch_v1(const struct launch* launch, int cpuset_root, int memory_root) {
  const int cpuset = make(cpuset_root, launch->name);
  const int memory = make(memory_root, launch->name);
  set(cpuset, "cpuset.cpus", launch->cpu);
  set(cpuset, "cpuset.mems", launch->node);
  set(memory, "memory.limit_in_bytes", kMemory);

  const int status = status_of(
      start_in_v1(make(cpuset, launch->name), make(memory, launch->name), launch->command));

  get(memory, "memory.max_usage_in_bytes");
  get(memory, "memory.failcnt");
  remove_both(cpuset_root, cpuset, launch->name);
  remove_both(memory_root, memory, launch->name);
  return status;
}

static int kill_and_wait(const char* path) {
  const int group = open(path, O_PATH | O_CLOEXEC);
  struct pollfd events = {openat(group, "cgroup.events", O_RDONLY), POLLPRI, 0};
  set(group, "cgroup.kill", "1");
  char text[64] = "";
  while (pread(events.fd, text, sizeof text - 1, 0) > 0 && strstr(text, "populated 1") != NULL) {
    poll(&events, 1, -1);
  }
  if (rmdir(path) != 0) err(1, "remove %s", path);
  return 0;
}

int main(int argc, char** argv) {
  if (argc == 3 && strcmp(argv[1], "--kill") == 0) return kill_and_wait(argv[2]);
  if (argc < 6) errx(2, "usage: floor CPU NODE CPUSET_ROOT MEMORY_ROOT COMMAND... | --kill CGROUP");
  struct launch launch = {argv[1], argv[2], argv + 5, ""};
  snprintf(launch.name, sizeof launch.name, "%d", getpid());
  const int root = open(argv[3], O_PATH | O_CLOEXEC);
  if (strcmp(argv[3], argv[4]) == 0) return launch_v2(&launch, root) != 0;
  return launch_v1(&launch, root, open(argv[4], O_PATH | O_CLOEXEC)) != 0;
}
