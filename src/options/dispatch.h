// A program that has several commands. Each returns its exit status, or an error, which becomes
// status 125.
#pragma once

#include <span>
#include <string_view>

#include "options/parser.h"

namespace pinfold::cli {

inline constexpr int kExitFailure = 125;

struct Command {
  std::string_view name;
  Result<int> (*run)(Arguments);
  std::string_view summary = {};  // empty for the ones that only Pinfold itself calls
};

// Runs the command that the arguments name, and says what went wrong.
int dispatch(std::span<const Command> commands, int argc, char** argv);

}  // namespace pinfold::cli
