// Memory that the kernel cannot reclaim and that no live job holds: the files of /dev/shm and other
// tmpfs mounts, and System V segments. It must not be granted.
#pragma once

#include "job/host.h"
#include "resource/bookings.h"
#include "topology/topology.h"

namespace pinfold::job {

// It has only the nodes with a notable amount, since every host keeps a little in /run. Do not hold
// the ledger's lock.
[[nodiscard]] BytesByNode unowned_memory(const Host& host, const topology::Topology& topology);

// The bookings as placement must see them.
[[nodiscard]] Bookings with_unowned(Bookings bookings, const BytesByNode& unowned);

}  // namespace pinfold::job
