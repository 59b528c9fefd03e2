// Writers of the spool take turns at a lock in state_dir. So however many jobs end during a freeze,
// and however often they try again, one writer waits in the kernel and the others give up at once.
#pragma once

#include <string>

#include "base/fd.h"
#include "base/result.h"
#include "config/config.h"

namespace pinfold::job {

inline constexpr const char* kSpoolTurnFile = "spool-lock";

// For messages.
[[nodiscard]] std::string spool_as_named(const Config& config);

// Takes the turn if it is free. `file` is kSpoolTurnFile, open for writing. It allocates nothing.
[[nodiscard]] bool try_turn_at_spool(int file);
// Waits for it, unless another has had it for disk_timeout. It lasts while the result is open.
Result<Fd> take_turn_at_spool(const Config& config);

}  // namespace pinfold::job
