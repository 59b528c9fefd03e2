// What a host has, may grant and has left, by NUMA node, in the shape of Kubernetes'
// NodeResourceTopology. Every CPU and device is in exactly one zone, so sums over zones are right.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "base/result.h"
#include "resource/bookings.h"
#include "resource/site.h"
#include "topology/topology.h"

namespace pinfold::placement {

// The other resources are huge pages and kinds of device.
inline constexpr const char* kCpuResource = "cpu";  // in threads
inline constexpr const char* kCoresResource = "cores";
inline constexpr const char* kMemoryResource = "memory";

// "ordinary", "slow" or "gpu".
[[nodiscard]] const char* tier_name(topology::Tier tier);

// "hugepages-2Mi".
[[nodiscard]] std::string huge_page_resource(Bytes page);
[[nodiscard]] std::optional<Bytes> huge_page_size(std::string_view resource);
// True for memory and huge pages.
[[nodiscard]] bool is_in_bytes(std::string_view resource);
// "4", or "1.5 GiB".
[[nodiscard]] std::string format_amount(std::string_view resource, uint64_t amount);

struct Resource {
  std::string name;
  uint64_t capacity = 0;
  uint64_t allocatable = 0;  // without what is reserved, and for memory without huge pages
  uint64_t available = 0;    // without what is granted, too

  friend bool operator==(const Resource&, const Resource&) = default;
};

struct Zone {
  NodeId node = 0;
  std::map<NodeId, unsigned> costs;
  std::vector<Resource> resources;

  // A file from another program may lack these.
  std::optional<CpuSet> cpus;
  std::optional<CpuSet> free_cpus;
  topology::Tier tier = topology::Tier::ordinary;
  std::vector<std::string> devices;        // the ids of those that can be granted
  std::optional<Bytes> largest_gpu_share;  // unknown where no GPU's size is

  // All zeros, where the zone has none of it.
  [[nodiscard]] Resource resource(std::string_view name) const;
  friend bool operator==(const Zone&, const Zone&) = default;
};

struct Zones {
  std::optional<std::string> host;
  std::vector<Zone> zones;  // by rising node id

  friend bool operator==(const Zones&, const Zones&) = default;
};

// A device that is near several nodes counts for the first, and one that is near none for the
// machine's first. Nodes with CPUs go before the others.
[[nodiscard]] NodeId zone_of(const topology::Topology& topology, const Device& device);

// Leaves `host` to the caller.
[[nodiscard]] Zones zones_of(const topology::Topology& topology, const Site& site,
                             const Bookings& bookings);

// A line for each thing that `earlier` had, or let jobs have, and `now` does not. What jobs merely
// hold is not lost, and no gain makes up for a loss.
[[nodiscard]] std::vector<std::string> losses(const Zones& earlier, const Zones& now);

void to_json(Json& json, const Zones& zones);
void from_json(const Json& json, Zones& zones);
// A saved `pinfold zones --json`. An error names the file.
Result<Zones> read_zones(const std::string& path);

}  // namespace pinfold::placement
