// What enforcing would have done to a job that ran in watch mode. These rules are pure.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.h"

namespace pinfold::report {

struct Effect {
  std::string_view name;     // in reports; it never changes
  std::string_view meaning;  // it follows "enforcing would have"
};

// The worst come first.
inline constexpr std::array<Effect, 8> kEffects{{
    {"refusal", "refused to start it"},
    {"oom_kill", "killed it at its memory limit"},
    {"possible_oom_kill", "perhaps killed it, for a short spike of memory"},
    {"timeout", "ended it at its time limit"},
    {"pids_limit", "kept it from starting so many processes"},
    {"gpu_limit", "kept it from using so much of the GPUs"},
    {"cpu_limit", "slowed it down to its own CPUs"},
    {"rogue_kill", "killed the processes that it left behind"},
}};

// What is known of a watched job, besides its report.
struct Watched {
  bool limits_are_ours = true;  // or else its scheduler has set them, and they were in force
  bool was_refused = false;
  bool left_processes = false;  // that its scheduler has not killed
  std::optional<Duration> time_limit;
  std::optional<Bytes> page_cache;  // at its end
};

// The names of those that apply, in the order of kEffects.
[[nodiscard]] std::vector<std::string> effects_of_enforcing(const Report& report,
                                                            const Watched& job);

}  // namespace pinfold::report
