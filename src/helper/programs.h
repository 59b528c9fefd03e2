// Where Pinfold's own programs are.
#pragma once

#include <string>
#include <string_view>

namespace pinfold::helper {

// Its commands need libraries that a launch must not load.
inline constexpr const char* kToolsProgram = "pinfold-tools";

// The path of the program `name` in the tree that the running code belongs to: a build directory,
// or an installation, which may have been moved as a whole.
[[nodiscard]] std::string program_path(std::string_view name);
// The same for code that runs from `directory`.
[[nodiscard]] std::string program_path(std::string_view name, const std::string& directory);

}  // namespace pinfold::helper
