// A report's exit.reason, for its writer and for both of its readers.
#pragma once

#include <array>
#include <string_view>

namespace pinfold::report {

// In the order of Reason.
inline constexpr std::array<std::string_view, 5> kReasons{"exited", "signaled", "oom", "timeout",
                                                          "lost"};

}  // namespace pinfold::report
