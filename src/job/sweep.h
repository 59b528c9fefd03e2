// Recovery of the whole host. recover() itself is declared in lifecycle.h.
#pragma once

#include "base/result.h"
#include "job/host.h"

namespace pinfold::job {

// Has another process recover the host, unless one is at it already. It is no child of the caller.
Status start_background_sweep(const Host& host);
// That process's own side.
void sweep_in_background(const Host& host);

// Compares the ledger with the journals and the cgroups, and repairs whichever is wrong.
Status check_ledger(const Host& host);

}  // namespace pinfold::job
