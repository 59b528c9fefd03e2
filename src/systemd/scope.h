// Asking systemd for a cgroup of our own. This needs sd-bus, so only pinfold-tools has it.
#pragma once

#include <sys/types.h>

#include <string_view>

#include "base/result.h"

namespace pinfold::systemd {

// Moves `pid` from `own_cgroup` into a new delegated scope in the same slice. Root asks the
// system's manager, and any other user their own. systemd removes the scope once it is empty.
Status delegate_scope(pid_t pid, std::string_view own_cgroup);

}  // namespace pinfold::systemd
