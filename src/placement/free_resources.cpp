#include "placement/free_resources.h"

#include <numeric>

namespace pinfold::placement {
namespace {

using topology::Node;

template <typename Key>
Bytes amount_at(const std::map<Key, Bytes>& amounts, const Key& key) {
  const auto entry = amounts.find(key);
  return entry == amounts.end() ? Bytes{} : entry->second;
}

Bytes small_pages(const Node& node) {
  Bytes memory = node.memory;
  for (const auto& [page, amount] : node.huge_pages) memory -= amount;
  return memory;
}

// The system lives in ordinary memory, so slow nodes bear none of the host's reservation.
Bytes reservable(const Node& node) {
  return node.tier == topology::Tier::ordinary ? small_pages(node) : Bytes{};
}

bool is_booked(const Bookings& bookings, const std::string& device) {
  return bookings.whole_devices.contains(device) || bookings.device_shares.contains(device);
}

}  // namespace

uint64_t total(const PerNode& amounts) {
  return std::accumulate(amounts.begin(), amounts.end(), uint64_t{0});
}

FreeResources FreeResources::emptied() const {
  static const Bookings none;
  return {topology, site, none};
}

NodeSet FreeResources::open_nodes() const {
  return topology.memory_nodes() - topology.gpu_nodes() - site.closed_nodes -
         bookings.whole_nodes.any();
}

CpuSet FreeResources::unowned(CpuSet cpus) const {
  cpus -= bookings.dedicated_cpus.any();
  if (bookings.whole_nodes.layers.empty()) return cpus;
  // The cores of a memoryless node are of no use once all memory is in whole nodes.
  if (open_nodes().empty()) return {};
  return std::move(cpus) - topology.cpus_of(bookings.whole_nodes.any());
}

PerNode FreeResources::memory() const {
  const NodeSet open = open_nodes();
  Bytes bearers;
  for (const Node& node : topology.nodes) bearers += reservable(node);
  Bytes to_reserve = std::min(site.reserved_memory, bearers);

  PerNode left;
  left.reserve(topology.nodes.size());
  for (const Node& node : topology.nodes) {
    // Each node takes its part of what remains, so that rounding loses no byte.
    Bytes part;
    if (to_reserve > Bytes{}) {
      part.count = __uint128_t{to_reserve.count} * reservable(node).count / bearers.count;
    }
    to_reserve -= part;
    bearers -= reservable(node);
    const Bytes free = small_pages(node) - part - amount_at(site.reserved_memory_by_node, node.id) -
                       amount_at(bookings.memory, node.id);
    left.push_back(open.contains(node.id) ? free.count : 0);
  }
  return left;
}

PerNode FreeResources::huge_pages(Bytes page) const {
  const NodeSet open = open_nodes();
  const auto booked = bookings.huge_pages.find(page);
  PerNode left;
  left.reserve(topology.nodes.size());
  for (const Node& node : topology.nodes) {
    Bytes free = amount_at(node.huge_pages, page);
    if (booked != bookings.huge_pages.end()) free -= amount_at(booked->second, node.id);
    left.push_back(open.contains(node.id) ? free.count / page.count : 0);
  }
  return left;
}

bool FreeResources::is_free(const Device& device) const {
  return !is_booked(bookings, device.id) && !is_booked(bookings, device.parent);
}

Bytes FreeResources::room_on(const Device& device) const {
  if (device.kind != kGpuKind || bookings.whole_devices.contains(device.id)) return {};
  if (is_booked(bookings, device.parent)) return {};
  return device.memory.value_or(Bytes{}) - amount_at(bookings.device_shares, device.id);
}

}  // namespace pinfold::placement
