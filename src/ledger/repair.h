// Repairing the journals from the kernel's side. Each job's cgroup carries a copy of its record, so
// a damaged or deleted journal, or a whole lost state directory, books nothing twice.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/result.h"
#include "cgroup/root.h"
#include "cgroup/tree.h"
#include "ledger/journal.h"
#include "ledger/ledger.h"

namespace pinfold::ledger {

void keep_copy(const Store& store, const Journal& journal, const cgroup::Tree& tree);

// Whether repair() would change nothing, as far as can be told without the ledger's lock.
// `is_in_place` is asked of each job whose CPUs follow its pool.
Result<bool> agrees_with_journals(const Store& store, const Bookings& bookings,
                                  const std::optional<cgroup::Root>& root,
                                  const std::function<bool(const Record&)>& is_in_place);

// Restores each journal that is damaged, or missing though `root` has a cgroup of this store's, and
// then rebuilds the ledger. Where there is no copy, the grant is read from the cgroup; where there
// is no cgroup either, the job counts as one of an earlier boot.
Status repair(const Store& store, Ledger& ledger, const std::optional<cgroup::Root>& root);

}  // namespace pinfold::ledger
