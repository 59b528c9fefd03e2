// Running a program that is not ours: a site's hook, or a scheduler's command. It costs bounded
// time and memory whatever the program does. This is in libheavy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::hook {

// The program has a session of its own, default signals, "/" as its directory, and of our
// descriptors and environment nothing. It dies with its caller, and does not share our protection
// from the OOM killer.
struct Call {
  // The program, then its arguments. A name without a slash is looked up in the call's own PATH.
  std::vector<std::string> command;
  std::string input = {};
  // "NAME=value". Without a PATH among them, the system's directories are the PATH.
  std::vector<std::string> environment = {};
  Duration timeout = std::chrono::seconds(30);
  size_t limit = 1 << 20;  // bytes kept of the output, and of the errors
};

struct Outcome {
  std::optional<int> code;    // if it exited
  std::optional<int> signal;  // if a signal ended it
  bool timed_out = false;     // its process group was killed for that
  bool truncated = false;     // `output` lacks what came after the limit
  std::string output;
  std::string errors;

  [[nodiscard]] bool succeeded() const { return code == 0; }
};

// Fails only if the program could not be started (ENOENT, EACCES and the like). It returns when
// the program has ended, even if children of the program still hold its streams.
Result<Outcome> run(const Call& call);

// For a run that did not succeed: "scontrol exited with status 1: <its errors>", on one line. The
// code is ETIMEDOUT after a timeout.
[[nodiscard]] Error failure(const Call& call, const Outcome& outcome);

// The whole output of a run that succeeded, and an error for anything else.
Result<std::string> output_of(const Call& call);

}  // namespace pinfold::hook
