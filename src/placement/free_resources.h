// What a machine has left to grant. Nothing here is stored: it is all derived from the bookings, so
// it cannot drift from them. With no bookings, it is what the site lets jobs have at all.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "resource/bookings.h"
#include "resource/site.h"
#include "topology/topology.h"

namespace pinfold::placement {

// An amount for each of Topology::nodes, in that order.
using PerNode = std::vector<uint64_t>;

[[nodiscard]] uint64_t total(const PerNode& amounts);

struct FreeResources {
  const topology::Topology& topology;
  const Site& site;
  const Bookings& bookings;

  // The same machine without jobs.
  [[nodiscard]] FreeResources emptied() const;

  // The nodes that have the host's memory, within our reach, and not some job's own.
  [[nodiscard]] NodeSet open_nodes() const;
  // Those of `cpus` that no job owns.
  [[nodiscard]] CpuSet unowned(CpuSet cpus) const;
  // In bytes, without huge pages.
  [[nodiscard]] PerNode memory() const;
  // In pages.
  [[nodiscard]] PerNode huge_pages(Bytes page) const;

  // No job has it, a share of it, or the whole card that it is cut from.
  [[nodiscard]] bool is_free(const Device& device) const;
  // The largest share that it can still give; none, if its size is unknown.
  [[nodiscard]] Bytes room_on(const Device& device) const;
};

}  // namespace pinfold::placement
