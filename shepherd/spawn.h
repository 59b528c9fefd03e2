// Starting a task inside its leaf: with its binding, as its user, and with nothing of ours.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "job/lifecycle.h"
#include "proc/account.h"
#include "shepherd/hooks.h"

namespace pinfold::shepherd {

struct Task {
  std::vector<std::string> command;
  std::optional<proc::Account> user;  // the caller, if unset
  std::optional<CpuSet> cpus;         // a part of the job's

  // For a scheduler's own shepherd, which goes on to start the real task.
  std::optional<std::pair<uid_t, gid_t>> effective_ids;  // its real ones stay ours
  std::optional<std::string> shown_command;              // for the report, in place of `command`
  Hooks* hooks = nullptr;
};

// For good. Async-signal-safe; sets errno.
[[nodiscard]] bool become(const proc::Account& user);

// Refuses a user whom this process cannot become.
Status check_can_become(const std::optional<proc::Account>& user);

// For a job in watch mode that Pinfold has failed to start: this process becomes the task, with the
// signal mask `mask`. It returns only if it cannot.
[[nodiscard]] Error run_without_job(const Task& task, const sigset_t& mask);

class Child {
 public:
  // Returns once the child is inside the job. `mask` is the signal mask it starts with.
  // Unless `shares_terminal`, it leads a session of its own.
  static Result<Child> spawn(const Task& task, const job::TaskSetup& wanted,
                             cgroup::Entrance& entrance, const sigset_t& mask,
                             bool shares_terminal);

  [[nodiscard]] pid_t pid() const { return pid_; }
  // After its end: why the command could not be run, if that is what happened.
  [[nodiscard]] std::optional<Error> exec_failure(const Task& task) const;

 private:
  pid_t pid_ = 0;
  Fd messages_;
};

}  // namespace pinfold::shepherd
