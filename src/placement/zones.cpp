#include "placement/zones.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "device/inventory.h"
#include "placement/free_resources.h"

namespace pinfold::placement {
namespace {

using topology::Topology;

constexpr std::string_view kHugePagePrefix = "hugepages-";

void add_cpus(const FreeResources& available, Zones& result) {
  const Topology& topology = available.topology;
  const CpuSet allocatable = topology.cpus() - available.site.reserved_cpus;
  const CpuSet free = available.unowned(allocatable);
  for (Zone& zone : result.zones) {
    const CpuSet own = topology.cpus_of({zone.node});
    Resource cores{kCoresResource};
    for (const topology::Core& core : topology.cores) {
      if (core.node != zone.node) continue;
      cores.capacity += 1;
      cores.allocatable += allocatable.contains(core.cpus) ? 1 : 0;
      cores.available += free.contains(core.cpus) ? 1 : 0;
    }
    zone.cpus = own;
    zone.free_cpus = own & free;
    zone.resources = {{kCpuResource, own.size(), (own & allocatable).size(), (own & free).size()},
                      cores};
  }
}

void add_memory(const FreeResources& available, Zones& result) {
  const auto& nodes = available.topology.nodes;
  const PerNode allocatable = available.emptied().memory();
  const PerNode free = available.memory();
  std::set<Bytes> pages;
  for (size_t i = 0; i < nodes.size(); ++i) {
    result.zones[i].resources.push_back(
        {kMemoryResource, nodes[i].memory.count, allocatable[i], free[i]});
    for (const auto& [page, amount] : nodes[i].huge_pages) pages.insert(page);
  }
  for (const Bytes page : pages) {
    const PerNode allocatable_pages = available.emptied().huge_pages(page);
    const PerNode free_pages = available.huge_pages(page);
    for (size_t i = 0; i < nodes.size(); ++i) {
      const auto own = nodes[i].huge_pages.find(page);
      result.zones[i].resources.push_back(
          {huge_page_resource(page), own == nodes[i].huge_pages.end() ? 0 : own->second.count,
           allocatable_pages[i] * page.count, free_pages[i] * page.count});
    }
  }
}

void add_devices(const FreeResources& available, Zones& result) {
  std::map<std::string, std::vector<Resource>> kinds;
  for (const Device& device : available.topology.devices) {
    const size_t node = *available.topology.index_of(zone_of(available.topology, device));
    const bool usable = device.kind != device::kUnavailableKind;
    const std::string kind = usable ? device.kind : kGpuKind;
    Resource& count =
        kinds.try_emplace(kind, result.zones.size(), Resource{kind}).first->second[node];
    ++count.capacity;
    if (!usable) continue;
    ++count.allocatable;
    count.available += available.is_free(device) ? 1 : 0;
    Zone& zone = result.zones[node];
    zone.devices.push_back(device.id);
    if (kind == kGpuKind && device.memory) {
      zone.largest_gpu_share =
          std::max(zone.largest_gpu_share.value_or(Bytes{}), available.room_on(device));
    }
  }
  for (const auto& [kind, counts] : kinds) {
    for (size_t i = 0; i < counts.size(); ++i) result.zones[i].resources.push_back(counts[i]);
  }
}

void add_losses(const Zone& earlier, const Zone& now, std::vector<std::string>& lines) {
  const auto lost = [&](const auto&... what) {
    lines.push_back(concat("node ", earlier.node, ": ", what...));
  };
  for (const Resource& was : earlier.resources) {
    const Resource is = now.resource(was.name);
    const auto fell = [&](std::string_view figure, uint64_t from, uint64_t to) {
      lost(printable(was.name), ' ', figure, " fell by ", format_amount(was.name, from - to),
           ", to ", format_amount(was.name, to));
    };
    if (is.capacity < was.capacity) {
      fell("capacity", was.capacity, is.capacity);
    } else if (is.allocatable < was.allocatable) {
      fell("allocatable", was.allocatable, is.allocatable);
    }
  }
  if (earlier.cpus && now.cpus && !now.cpus->contains(*earlier.cpus)) {
    lost("CPUs ", *earlier.cpus - *now.cpus, " are gone");
  }
  for (const std::string& id : earlier.devices) {
    if (std::ranges::count(now.devices, id) == 0) lost("device ", printable(id), " is gone");
  }
}

}  // namespace

const char* tier_name(topology::Tier tier) {
  if (tier == topology::Tier::gpu) return "gpu";
  return tier == topology::Tier::slow ? "slow" : "ordinary";
}

std::string huge_page_resource(Bytes page) {
  constexpr const char* kSuffixes[] = {"", "Ki", "Mi", "Gi", "Ti"};
  size_t power = 0;
  for (; power + 1 < std::size(kSuffixes) && page.count % 1024 == 0; ++power) page.count /= 1024;
  return concat(kHugePagePrefix, page.count, kSuffixes[power]);
}

std::optional<Bytes> huge_page_size(std::string_view resource) {
  if (!resource.starts_with(kHugePagePrefix)) return std::nullopt;
  resource.remove_prefix(kHugePagePrefix.size());
  if (resource.ends_with('i')) resource.remove_suffix(1);
  const std::optional<Bytes> page = parse_size(resource).or_unknown();
  return page > Bytes{} ? page : std::nullopt;
}

bool is_in_bytes(std::string_view resource) {
  return resource == kMemoryResource || huge_page_size(resource);
}

std::string format_amount(std::string_view resource, uint64_t amount) {
  return is_in_bytes(resource) ? to_string(Bytes{amount}) : std::to_string(amount);
}

Resource Zone::resource(std::string_view name) const {
  const auto found = std::ranges::find(resources, name, &Resource::name);
  return found == resources.end() ? Resource{std::string(name)} : *found;
}

NodeId zone_of(const Topology& topology, const Device& device) {
  NodeSet near = device.nodes & topology.node_ids();
  if (near.empty()) near = topology.node_ids();
  NodeSet with_cpus;
  for (const topology::Core& core : topology.cores) with_cpus.insert(core.node);
  return (near.intersects(with_cpus) ? near & with_cpus : near).ids().front();
}

Zones zones_of(const Topology& topology, const Site& site, const Bookings& bookings) {
  Zones result;
  for (const topology::Node& node : topology.nodes) {
    Zone& zone = result.zones.emplace_back(Zone{.node = node.id, .tier = node.tier});
    for (size_t i = 0; i < topology.nodes.size(); ++i) {
      zone.costs[topology.nodes[i].id] = node.distances[i];
    }
  }
  const FreeResources available{topology, site, bookings};
  add_cpus(available, result);
  add_memory(available, result);
  add_devices(available, result);
  return result;
}

std::vector<std::string> losses(const Zones& earlier, const Zones& now) {
  std::vector<std::string> lines;
  for (const Zone& was : earlier.zones) {
    const auto is = std::ranges::find(now.zones, was.node, &Zone::node);
    if (is == now.zones.end()) {
      lines.push_back(concat("node ", was.node, " is gone"));
    } else {
      add_losses(was, *is, lines);
    }
  }
  return lines;
}

}  // namespace pinfold::placement
