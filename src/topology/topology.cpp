#include "topology/topology.h"

#include <algorithm>
#include <set>

namespace pinfold::topology {

CpuSet Topology::cpus() const {
  CpuSet all;
  for (const Core& core : cores) all |= core.cpus;
  return all;
}

CpuSet Topology::cpus_of(const NodeSet& ids) const {
  CpuSet found;
  if (ids.empty()) return found;
  for (const Core& core : cores) {
    if (ids.contains(core.node)) found |= core.cpus;
  }
  return found;
}

NodeSet Topology::nodes_of(const CpuSet& cpus) const {
  NodeSet found;
  for (const Core& core : cores) {
    if (core.cpus.intersects(cpus)) found.insert(core.node);
  }
  return found;
}

NodeSet Topology::node_ids() const {
  NodeSet all;
  for (const Node& node : nodes) all.insert(node.id);
  return all;
}

NodeSet Topology::memory_nodes() const {
  NodeSet found;
  for (const Node& node : nodes) {
    if (node.memory > Bytes{}) found.insert(node.id);
  }
  return found;
}

NodeSet Topology::gpu_nodes() const {
  NodeSet found;
  for (const Node& node : nodes) {
    if (node.tier == Tier::gpu && node.memory > Bytes{}) found.insert(node.id);
  }
  return found;
}

// Each MIG instance has a node of its own, and the driver does not say which. So a card that is
// known to own no node needs all those whose card is not known.
NodeSet Topology::gpu_nodes(const Device& device) const {
  NodeSet own;
  NodeSet unclaimed;
  for (const Node& node : nodes) {
    if (node.tier != Tier::gpu) continue;
    if (node.card.empty()) {
      if (device.vendor == "nvidia") unclaimed.insert(node.id);
    } else if (node.card == device.pci_address) {
      own.insert(node.id);
    }
  }
  return (own.empty() ? unclaimed : own) & gpu_nodes();
}

std::optional<CpuSet> Topology::core_cpus(unsigned package, unsigned core) const {
  for (const Core& candidate : cores) {
    if (candidate.package == package && core-- == 0) return candidate.cpus;
  }
  return std::nullopt;
}

unsigned Topology::distance(NodeId from, NodeId to) const {
  return nodes[*index_of(from)].distances[*index_of(to)];
}

const Device* Topology::find_device(std::string_view id) const {
  const auto device = std::ranges::find(devices, id, &Device::id);
  return device == devices.end() ? nullptr : &*device;
}

void attach_devices(Topology& topology, std::vector<Device> devices) {
  std::set<std::string> passed_over;
  for (const Device& device : devices) passed_over.insert(device.parent);
  NodeSet nodes;
  for (const Node& node : topology.nodes) {
    if (node.tier != Tier::gpu) nodes.insert(node.id);
  }
  topology.devices.clear();
  for (Device& device : devices) {
    if (!passed_over.insert(device.id).second) continue;
    device.nodes &= nodes;
    topology.devices.push_back(std::move(device));
  }
}

}  // namespace pinfold::topology
