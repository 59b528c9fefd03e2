// What the adapters add to pinfold-tools. Both lists are defined in execd_plugin/tools.cpp.
#pragma once

#include <span>

#include "doctor/checks.h"
#include "options/dispatch.h"

namespace pinfold::cli {

[[nodiscard]] std::span<const doctor::Check> adapter_checks();
// Helpers of theirs that need heavy libraries.
[[nodiscard]] std::span<const Command> adapter_commands();

}  // namespace pinfold::cli
