// Facts about the running kernel.
#pragma once

#include <string>
#include <string_view>

#include "base/id_set.h"
#include "base/result.h"

namespace pinfold::proc {

// Changes at every boot. A pid or a cgroup saved under another boot id means nothing.
Result<std::string> boot_id();
[[nodiscard]] std::string host_name();
// Without its domain, which a scheduler may give in one place and leave out in another.
[[nodiscard]] std::string_view short_name(std::string_view host);
// Whatever their domains and their letter case.
[[nodiscard]] bool is_same_host(std::string_view one, std::string_view other);
Result<CpuSet> online_cpus();

}  // namespace pinfold::proc
