#pragma once

#include <optional>

#include "resource/origin.h"

namespace pinfold {

// Whether this host is known to be the whole job. A launcher that is no batch system has one host.
[[nodiscard]] inline bool has_one_host(const std::optional<Origin>& origin) {
  if (!origin || whole_job_of(origin->id)) return false;
  return origin->host_count ? *origin->host_count == 1 : origin->scheduler == kOtherScheduler;
}

}  // namespace pinfold
