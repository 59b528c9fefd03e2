// Letting go of the GPUs for an admin.
//
// NVIDIA's driver refuses a reset, a change of MIG mode or its own removal while any process has
// NVML loaded, and NVML holds every card. So whoever runs a pinfold-devices asks here before it
// starts one and at each sample, and ends it while the GPUs are released. A release is the lock of
// a file, so it ends with the admin's command, whatever becomes of that.
#pragma once

#include <optional>
#include <string>

#include "base/directory.h"
#include "base/file_lock.h"
#include "base/units.h"

namespace pinfold::device {

// Unset while the GPUs are released. No release begins while the result lives, so keep it only
// until the helper has started.
[[nodiscard]] std::optional<Fd> driver_permit(const std::string& state_dir);
[[nodiscard]] bool gpus_are_released(const std::string& state_dir);
// With the code ECANCELED.
[[nodiscard]] Error released_error();

// Releases the GPUs for as long as the result lives. It waits until no pinfold-devices is left, and
// after `patience` fails with the pids of those that are. It waits as long for another release, or
// a permit, to end.
Result<FileLock> release_gpus(const Directory& state, Duration patience);

}  // namespace pinfold::device
