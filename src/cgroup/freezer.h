// Stopping every process of a cgroup, which they cannot notice or prevent: cgroup.freeze from
// Linux 5.2, or else the v1 freezer controller.
#pragma once

#include "base/result.h"
#include "base/units.h"
#include "cgroup/tree.h"

namespace pinfold::cgroup {

// A process in state D never freezes, and must not hold up the work on the others for long.
inline constexpr Duration kLongestFreeze = std::chrono::seconds(1);

// The group through which `tree` is frozen, or null where the host cannot.
[[nodiscard]] const Group* freezer_of(const Tree& tree);

// Returns whether all had stopped by `deadline`. The rest stop when they leave the kernel.
Result<bool> freeze(const Tree& tree, Duration deadline);
// The same for a caller who thaws it a moment later. A note on the cgroup tells this from a
// suspension, in case the caller dies first.
Result<bool> freeze_briefly(const Tree& tree, Duration deadline);
Status thaw(const Tree& tree);
// Thaws the job and those of its leaves that freeze_briefly() has left frozen. Returns whether
// there was one.
Result<bool> thaw_abandoned_pauses(const Tree& job);
// Also thaws the v1 cgroups beneath, where a frozen process does not die of SIGKILL.
Status thaw_every_level(const Tree& tree);
// Whether this very cgroup was told to freeze.
[[nodiscard]] bool is_frozen(const Tree& tree);
// The same for `cgroup`, which is the directory of `group` or one beneath it.
[[nodiscard]] bool is_frozen(const Group& group, const Directory& cgroup);

}  // namespace pinfold::cgroup
