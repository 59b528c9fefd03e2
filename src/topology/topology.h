// A machine as a plain value: its cores, its NUMA nodes and its devices. CPUs and nodes go by the
// OS's numbers. Packages, caches and cores go by hwloc's logical order, which counts from 0 without
// gaps, because the OS's numbers for them repeat across sockets.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/id_set.h"
#include "base/units.h"
#include "resource/device.h"

namespace pinfold::topology {

// The kernel's own limit.
inline constexpr size_t kMaxNodes = 1024;
// Far above any node, and low enough that no sum over nodes overflows.
inline constexpr Bytes kMaxNodeMemory{uint64_t{1} << 52};
// What the kernel assumes where the firmware gives no distances.
inline constexpr unsigned kLocalDistance = 10;
inline constexpr unsigned kRemoteDistance = 20;

struct Core {
  CpuSet cpus;  // its online threads
  NodeId node = 0;
  unsigned package = 0;
  unsigned cache = 0;  // its last-level cache; its package, where no cache is known
  unsigned kind = 0;   // on a hybrid CPU, 0 is the fastest kind

  friend bool operator==(const Core&, const Core&) = default;
};

// Slow is all that the firmware sets apart from DRAM: non-volatile, CXL, special-purpose. A GPU's
// memory is a node on some machines. It is for the jobs that have the card, and is never booked.
enum class Tier { ordinary, slow, gpu };

struct Node {
  NodeId id = 0;
  Bytes memory;                       // huge pages included; 0 on a memoryless node
  std::map<Bytes, Bytes> huge_pages;  // page size -> amount
  Tier tier = Tier::ordinary;
  std::vector<unsigned> distances;  // to each of Topology::nodes, in that order
  std::string card;                 // for Tier::gpu, the card's PCI address, if that is known

  friend bool operator==(const Node&, const Node&) = default;
};

struct Topology {
  std::vector<Core> cores;  // in logical order; each online CPU is in exactly one
  std::vector<Node> nodes;  // by rising id; never empty
  std::vector<Device> devices;
  CpuSet isolated_cpus;  // by isolcpus=: the kernel moves no process to or from them by itself

  // All that are online.
  [[nodiscard]] CpuSet cpus() const;
  [[nodiscard]] CpuSet cpus_of(const NodeSet& ids) const;
  // The nodes that these CPUs belong to.
  [[nodiscard]] NodeSet nodes_of(const CpuSet& cpus) const;
  [[nodiscard]] NodeSet node_ids() const;
  // The nodes that have memory, which are all that a cpuset may name.
  [[nodiscard]] NodeSet memory_nodes() const;
  // Those of them that are GPUs' memory, and those that a job needs to use this device.
  [[nodiscard]] NodeSet gpu_nodes() const;
  [[nodiscard]] NodeSet gpu_nodes(const Device& device) const;

  // The threads of a package's `core`th core, both counted logically, as schedulers name a core.
  [[nodiscard]] std::optional<CpuSet> core_cpus(unsigned package, unsigned core) const;
  // Where the node is in `nodes`.
  [[nodiscard]] std::optional<size_t> index_of(NodeId id) const {
    if (id < nodes.size() && nodes[id].id == id) return id;
    const auto node = std::ranges::lower_bound(nodes, id, {}, &Node::id);
    if (node == nodes.end() || node->id != id) return std::nullopt;
    return node - nodes.begin();
  }
  // Both nodes must exist.
  [[nodiscard]] unsigned distance(NodeId from, NodeId to) const;
  [[nodiscard]] const Device* find_device(std::string_view id) const;

  friend bool operator==(const Topology&, const Topology&) = default;
};

// Sets the devices that can be granted. One that is listed twice is kept once, a card that is cut
// into listed MIG instances is left out, and no device is near a node that the machine lacks or
// that is a GPU's memory.
void attach_devices(Topology& topology, std::vector<Device> devices);

}  // namespace pinfold::topology
