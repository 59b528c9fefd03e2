// Work on a file system that may be frozen or hung, done by a child that can be left behind.
//
// A write to a frozen file system waits until the thaw, even after SIGKILL, and a process cannot
// exit while one of its threads waits there. So only another process can take that wait. It is
// forked without an exec, to be cheap, and keeps none of the caller's descriptors: no lock, and no
// pipe whose reader waits for its end.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "base/fd.h"
#include "base/result.h"
#include "base/units.h"
#include "helper/reply.h"

namespace pinfold::helper {

// ETIMEDOUT. `place` is a directory as the admin knows it, such as "spool_dir /var/spool/pinfold".
[[nodiscard]] Error no_answer_from(std::string_view place, Duration timeout);

// The first step of such a child. False if `parent` has died already.
[[nodiscard]] bool die_with(pid_t parent);
// What such a child is called in `ps`.
inline constexpr const char* kDiskWorkerName = "pinfold-disk";

class DiskWork {
 public:
  using OnField = std::function<void(const Field&)>;
  // It opens what it needs by path. The caller learns only what it sends. What it logs, wait() logs
  // as a warning.
  using Work = std::function<Status(const OnField& send)>;
  // What becomes of a child that is given up on, or whose parent dies. One that is killed completes
  // at most the system call that it is in.
  enum class IfLate : bool { kill, go_on };

  // Starts the work. Where no process can be had, wait() does it in this one.
  DiskWork(std::string place, Duration timeout, Work work, IfLate if_late = IfLate::kill);
  DiskWork(const DiskWork&) = delete;
  DiskWork& operator=(const DiskWork&) = delete;
  ~DiskWork();

  // The work's result, or no_answer_from() once the child has sent nothing for `timeout`. Another
  // call gives the same at once.
  Status wait(const OnField& on_field = [](const Field&) {});

 private:
  [[noreturn]] void be_child(pid_t parent, int pipe) const;
  Status read_answer(const OnField& on_field);
  void dismiss();

  std::string place_;
  Duration timeout_;
  Work work_;
  IfLate if_late_;
  pid_t child_ = -1;
  Fd answers_;
  bool has_answered_ = false;
  std::optional<Status> result_;
};

}  // namespace pinfold::helper
