// duties LEVEL CPU NODE WORK ROOT...: the bare system calls of what Pinfold does for /bin/true on a
// hybrid host, with nothing parsed, decided or encoded. The roots are in the order of Hierarchy.
// Level 1 has Pinfold's cgroups, limits and counters. Level 2 also reads the host's facts, and
// keeps a ledger and a journal in WORK. Level 3 also flushes a report there.
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "cgroup_calls.h"

// The first three give the task a cgroup of its own.
enum Hierarchy { kUnified, kCpuset, kMemoryCgroup, kPids, kCpu, kBlkio, kHierarchies };
enum { kWithLeaves = 3 };
// As long as Pinfold's own, in bytes.
enum { kLedgerLine = 150, kRecord = 1400, kReport = 1500, kLastProgress = 2400 };

static const char kText[kLastProgress];
static char name[16];  // of the job, its leaf and its journal
static int work;
static int root[kHierarchies];
static int job[kHierarchies];
static int home[kHierarchies];  // the task's

static int open_in_work(const char* file, int flags) {
  return openat(work, file, flags | O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

static void put(int file, size_t size) {
  if (write(file, kText, size) < 0) err(1, "write to the work directory");
}

static void read_facts(void) {
  static const char* const kFiles[] = {"/proc/meminfo",
                                       "/proc/self/cgroup",
                                       "/proc/self/mountinfo",
                                       "/proc/self/oom_score_adj",
                                       "/proc/self/stat",
                                       "/proc/sys/kernel/random/boot_id",
                                       "/sys/devices/system/cpu/online"};
  for (size_t i = 0; i < sizeof kFiles / sizeof *kFiles; ++i) get(AT_FDCWD, kFiles[i]);
}

static void change_ledger(void) {
  const int ledger = open_in_work("duties-ledger", 0);
  flock(ledger, LOCK_EX);
  put(ledger, kLedgerLine);
  close(ledger);
}

static void listen_for_oom(int group) {
  char text[32];
  snprintf(text, sizeof text, "%d %d", eventfd(0, EFD_CLOEXEC),
           openat(group, "memory.oom_control", O_RDONLY | O_CLOEXEC));
  set(group, "cgroup.event_control", text);
}

static void limit_memory(int group) {
  set(group, "memory.limit_in_bytes", kMemory);
  set(group, "memory.memsw.limit_in_bytes", kMemory);
}

static void build(const char* cpu, const char* node, char** roots) {
  for (int i = 0; i < kHierarchies; ++i) {
    root[i] = open(roots[i], O_PATH | O_CLOEXEC);
    home[i] = job[i] = make(root[i], name);
  }
  set(job[kCpuset], "cpuset.cpus", cpu);
  set(job[kCpuset], "cpuset.mems", node);
  limit_memory(job[kMemoryCgroup]);
  get(job[kCpuset], "cpuset.effective_cpus");
  get(job[kCpuset], "cpuset.effective_mems");
  get(job[kMemoryCgroup], "memory.limit_in_bytes");
  for (int i = 0; i < kWithLeaves; ++i) home[i] = make(job[i], name);
  limit_memory(home[kMemoryCgroup]);
  listen_for_oom(root[kMemoryCgroup]);
  listen_for_oom(home[kMemoryCgroup]);
}

static int run_task(void) {
  struct clone_args how = {
      .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = home[kUnified]};
  const long child = syscall(SYS_clone3, &how, sizeof how);
  if (child != 0) return status_of((pid_t)child);
  for (int i = kCpuset; i < kHierarchies; ++i) set(home[i], "tasks", "0");
  execl("/bin/true", "true", NULL);
  _exit(127);
}

static void read_counters(void) {
  get(job[kUnified], "cgroup.events");
  get(job[kUnified], "cpu.stat");
  get(job[kUnified], "cpu.pressure");
  get(job[kUnified], "io.pressure");
  get(job[kUnified], "memory.pressure");
  get(job[kMemoryCgroup], "memory.failcnt");
  get(job[kMemoryCgroup], "memory.max_usage_in_bytes");
  get(job[kMemoryCgroup], "memory.stat");
  get(job[kMemoryCgroup], "memory.oom_control");
  get(home[kMemoryCgroup], "memory.oom_control");
  get(job[kPids], "pids.peak");
  get(job[kBlkio], "blkio.throttle.io_service_bytes_recursive");
}

static int store_report(void* unused) {
  (void)unused;
  const int spool = open_in_work("duties-spool", O_APPEND);
  put(spool, kReport);
  return fdatasync(spool) != 0;
}

// As in Pinfold, it shares our memory, and flushes while the cgroups are removed.
static pid_t start_writer(void) {
  static _Alignas(16) char stack[1 << 16];
  const pid_t writer = clone(store_report, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
  sched_yield();
  return writer;
}

static void remove_cgroups(void) {
  for (int i = 0; i < kHierarchies; ++i) {
    if (i < kWithLeaves) {
      remove_both(root[i], job[i], name);
    } else if (unlinkat(root[i], name, AT_REMOVEDIR) != 0) {
      err(1, "remove %s", name);
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 5 + kHierarchies) errx(2, "usage: duties LEVEL CPU NODE WORK ROOT...");
  const long level = strtol(argv[1], NULL, 10);
  snprintf(name, sizeof name, "%d", getpid());
  work = open(argv[4], O_PATH | O_CLOEXEC);
  int journal = -1;
  if (level >= 2) {
    read_facts();
    change_ledger();
    journal = open_in_work(name, 0);
    put(journal, kRecord);
  }
  build(argv[2], argv[3], argv + 5);
  int status = run_task();
  read_counters();
  if (level >= 2) put(journal, kLastProgress);
  const pid_t writer = level >= 3 ? start_writer() : 0;
  remove_cgroups();
  if (level >= 3) status |= status_of(writer);
  if (level >= 2) {
    change_ledger();
    unlinkat(work, name, 0);
  }
  return status != 0;
}
