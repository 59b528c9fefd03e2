// The first cause of a job's end.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace pinfold {

enum class Outcome { ok, failed, oom, timeout, cancelled, lost };

// In the order of Outcome.
inline constexpr std::array<std::string_view, 6> kOutcomes{"ok",      "failed",    "oom",
                                                           "timeout", "cancelled", "lost"};

[[nodiscard]] inline std::string to_string(Outcome outcome) {
  return std::string(kOutcomes[static_cast<size_t>(outcome)]);
}

// Unset for any other word, such as one of a later release.
[[nodiscard]] inline std::optional<Outcome> outcome_named(std::string_view word) {
  const auto* found = std::ranges::find(kOutcomes, word);
  if (found == kOutcomes.end()) return std::nullopt;
  return static_cast<Outcome>(found - kOutcomes.begin());
}

}  // namespace pinfold
