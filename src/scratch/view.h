// What a process does to see its job's private /tmp, /dev/shm and IPC.
//
// Each task gets a mount namespace of its own, with the same directories bound into it. So the host
// has no mount to undo, and a task keeps its working directory.
#pragma once

#include <string>

#include "helper/reply.h"

namespace pinfold::scratch {

// A path is empty where the job shares the host's.
struct View {
  std::string tmp;
  std::string shm;
  std::string ipc;  // a file that stands for the namespace

  // Needs root. Async-signal-safe. Returns null, or the step that failed with errno set.
  // execd_plugin/slurm/plugin/private_view.c does the same in C.
  [[nodiscard]] const char* enter() const;
  friend bool operator==(const View&, const View&) = default;
};

// For a helper that tells its caller what to enter.
[[nodiscard]] helper::Reply to_fields(const View& view);
[[nodiscard]] View view_in(const helper::Reply& fields);

}  // namespace pinfold::scratch
