// What several checks ask of other people's programs and files.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "doctor/checks.h"

namespace pinfold::doctor {

// The output of a command that an admin could type here. It has this process's environment, which
// tells a scheduler's commands their cluster.
Result<std::string> ask(const std::vector<std::string>& command);

// Joins the lines that were broken with a backslash, as in PAM's files and qconf's output.
[[nodiscard]] std::string unfolded(std::string text);

// When the daemon of this name began, if root has one running.
[[nodiscard]] std::optional<Timestamp> running_since(std::string_view name);

// By a signal or by a debugger.
[[nodiscard]] bool is_stopped(pid_t pid);

// Both return false where they add a failure.

// Root obeys `path`, so no ordinary user may be able to change it. An owner who may be an admin is
// only a warning.
bool check_guarded(const std::string& path, Findings& findings);
// It is guarded, and can be run.
bool check_program(const std::string& path, std::string remedy, Findings& findings);

}  // namespace pinfold::doctor
