// Keeping running jobs on the right CPUs as other jobs, and CPUs themselves, come and go.
#pragma once

#include "base/result.h"
#include "job/job.h"
#include "ledger/ledger.h"
#include "resource/site.h"
#include "topology/topology.h"

namespace pinfold::job {

// Moves the floating jobs of each pool whose binding is no longer what the ledger last saw. It
// reads a job's journal only where one write to its cpuset will not do.
Status resize_shared_pools(const Host& host, ledger::Ledger& ledger,
                           const topology::Topology& topology, const Site& site);
// The same, for a caller who has not read the topology.
Status resize_shared_pools(const Host& host, ledger::Ledger& ledger,
                           const std::optional<cgroup::Root>& root);

// Whether a job that floats has the CPUs that the ledger last gave its pool.
[[nodiscard]] bool is_where_its_pool_is(const ledger::Record& record, const ledger::Sums& sums);

// Whether a job that does not float runs on other CPUs than it was granted.
[[nodiscard]] bool is_displaced(const Job& job);
// Marks a displaced job degraded, and gives it those of its CPUs that are back online, which v1
// does not do by itself. The caller holds the job's lock.
Status restore_cpus(Job& job);

}  // namespace pinfold::job
