// The cgroups beneath a job that hold its processes: one for each shepherd, and the quarantine.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "cgroup/tree.h"

namespace pinfold::cgroup {

inline constexpr const char* kQuarantine = "0";
// One leaf holds all of a job's login sessions, so that none has to be cleared away after each.
inline constexpr const char* kSessions = "sessions";

// The way into a leaf for a process that is about to be born.
class Entrance {
 public:
  static Result<Entrance> open(const Tree& job, const Tree& leaf);

  // Forks. From Linux 5.7 the child is born in its v2 cgroup, which spares the wait for an RCU
  // grace period that a move costs. Returns as fork does. The child may make only async-signal-safe
  // calls.
  [[nodiscard]] pid_t fork_inside();
  // The child's first call: enters what it was not born in. Sets errno.
  [[nodiscard]] bool finish_entering() const;
  // Whether that call's errno means that the kernel did not make the child a whole member. The next
  // child then moves itself in.
  [[nodiscard]] bool try_moving_instead(int code);
  [[nodiscard]] pid_t last_child() const { return last_child_; }

 private:
  [[nodiscard]] pid_t fork_once();

  pid_t last_child_ = -1;
  int unified_ = -1;  // the leaf's own descriptor
  bool born_inside_ = false;
  bool must_move_ = false;
  std::vector<uint64_t> nodes_;  // the mask of a v2 cpuset's
  std::vector<Fd> task_lists_;   // v1
};

// Moves a running process, with all its threads, into `leaf`.
Status attach(const Tree& job, const Tree& leaf, pid_t pid);

// The files to which a process writes "0" to enter `leaf`, for a program that lacks this code.
[[nodiscard]] std::vector<std::string> procs_files(const Tree& job, const Tree& leaf);

enum class Quarantine : bool { running, frozen };

// Moves what is in `leaf` to the job's quarantine, and returns whether that left it empty. It gives
// up after a short time: what stays behind is still in the job, under its limits.
Result<bool> drain(const Tree& job, const Tree& leaf, Quarantine quarantine);

// Moves what is in `tree` out of its job, to the root's released/. Returns as drain() does.
Result<bool> release_processes(const Tree& tree, const Root& root);

}  // namespace pinfold::cgroup
