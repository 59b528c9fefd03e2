// A job's IPC namespace. It is mounted on a file, so it lives on between the job's tasks.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/units.h"

namespace pinfold::scratch {

// The new namespace has the host's limits on segments, semaphores and messages.
Status make_ipc(const std::string& file);
// Returns the memory that its segments held. Unknown if it was gone already.
Result<std::optional<Bytes>> remove_ipc(const std::string& file);

}  // namespace pinfold::scratch
