#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace pinfold {

// A job as its scheduler numbers it. Task 0 is what `pinfold run` uses for jobs it numbers itself.
struct JobId {
  uint64_t job = 0;
  uint64_t task = 1;

  // "42.7", or "42" for 42.1.
  static Result<JobId> parse(std::string_view text);
  friend auto operator<=>(const JobId&, const JobId&) = default;
};

[[nodiscard]] std::string to_string(const JobId& id);

// Only for a name that is exactly as to_string() writes it.
[[nodiscard]] std::optional<JobId> as_job_id(const std::string& name);

}  // namespace pinfold
