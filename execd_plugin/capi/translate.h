// Between the structs of the C interface and the core's values.
#pragma once

#include <optional>

#include "execd_plugin/capi/boundary.h"
#include "job/lifecycle.h"
#include "report/report.h"

namespace pinfold::capi {

Result<job::Launch> launch_of(const pinfold_request& request, const JobId& id);

// Without a report every figure is unknown.
[[nodiscard]] pinfold_usage usage_so_far(const std::optional<report::Report>& report);
[[nodiscard]] pinfold_usage usage_at_end(const std::optional<report::Report>& report);

}  // namespace pinfold::capi
