#include "topology/hwloc/kernel_facts.h"

#include <cerrno>
#include <cstdint>

#include "base/directory.h"
#include "base/text.h"

namespace pinfold::topology {
namespace {

// NVIDIA's driver has a numa_status for each card whose memory it makes a node. In MIG mode the
// card has a node for each instance, and reading the file fails.
void mark_gpu_memory(const std::string& root, Topology& topology) {
  const auto cards = Directory::open(root + "/proc/driver/nvidia/gpus");
  if (!cards) return;
  std::map<NodeId, std::string> owners;
  bool has_unnamed_nodes = false;
  for (const std::string& card : cards->list().value_or({})) {
    const auto status = cards->read(card + "/numa_status");
    if (!status) {
      has_unnamed_nodes = has_unnamed_nodes || status.error().code != ENOENT;
    } else if (const auto id = parse_integer<uint16_t>(field(*status, "Node").value_or(""))) {
      owners[*id] = card;
    }
  }
  for (Node& node : topology.nodes) {
    if (!has_unnamed_nodes && !owners.contains(node.id)) continue;
    if (!topology.cpus_of({node.id}).empty()) continue;
    node.tier = Tier::gpu;
    node.card = owners[node.id];
  }
}

}  // namespace

void add_kernel_facts(const std::string& root, Topology& topology) {
  const std::string isolated = read_file(root + "/sys/devices/system/cpu/isolated").value_or("");
  topology.isolated_cpus = CpuSet::parse(isolated).value_or({}) & topology.cpus();
  mark_gpu_memory(root, topology);
}

}  // namespace pinfold::topology
