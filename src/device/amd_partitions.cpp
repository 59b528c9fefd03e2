#include "device/amd_partitions.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <map>

#include "base/fd.h"
#include "base/text.h"
#include "device/sysfs.h"

namespace pinfold::device {
namespace {

constexpr const char* kKfdTopology = "/sys/class/kfd/kfd/topology";

// A card or a partition, as KFD has it.
struct ComputeNode {
  unsigned number = 0;  // ROCm counts in this order
  std::string slot;     // its card's PCI address, up to the function
  std::optional<Bytes> memory;
};

uint64_t property(const std::string& text, std::string_view name) {
  return parse_integer<uint64_t>(field(text, name).value_or("")).value_or(0);
}

// By the minor number of the render node.
std::map<unsigned, ComputeNode> compute_nodes(const std::string& root) {
  std::map<unsigned, ComputeNode> found;
  const std::string directory = concat(root, kKfdTopology, "/nodes/");
  for (const std::string& name : names_in(directory)) {
    const std::string text = read_file(concat(directory, name, "/properties")).value_or("");
    const auto number = parse_integer<unsigned>(name);
    const unsigned minor = property(text, "drm_render_minor");
    if (!number || minor == 0) continue;  // a processor
    // The kernel adds the partition's number to the function's bits.
    const unsigned location = property(text, "location_id");
    char slot[32];
    std::snprintf(slot, sizeof slot, "%04x:%02x:%02x.",
                  static_cast<unsigned>(property(text, "domain")), location >> 8 & 0xff,
                  location >> 3 & 0x1f);
    const Bytes memory{
        property(read_file(concat(directory, name, "/mem_banks/0/properties")).value_or(""),
                 "size_in_bytes")};
    found[minor] = {*number, slot, memory > Bytes{} ? std::optional(memory) : std::nullopt};
  }
  return found;
}

// The driver numbers a card's further nodes right after its own, which is all that ties the unused
// ones to it.
void find_cards_of(std::vector<AmdRenderNode>& nodes, const std::map<unsigned, ComputeNode>& in_use,
                   const std::vector<Device>& cards) {
  std::ranges::sort(nodes, {}, &AmdRenderNode::minor);
  std::string last;
  for (AmdRenderNode& node : nodes) {
    if (node.pci_address.empty()) node.pci_address = last;
    last = node.pci_address;
    const auto used = in_use.find(node.minor);
    if (used == in_use.end() || last.starts_with(used->second.slot)) continue;
    for (const Device& card : cards) {
      if (card.pci_address.starts_with(used->second.slot)) node.pci_address = card.pci_address;
    }
  }
}

}  // namespace

std::vector<Device> split_into_partitions(const std::string& root, const std::vector<Device>& cards,
                                          std::vector<AmdRenderNode> nodes) {
  if (std::ranges::count(nodes, "", &AmdRenderNode::pci_address) == 0) return cards;
  const std::map<unsigned, ComputeNode> in_use = compute_nodes(root);
  find_cards_of(nodes, in_use, cards);

  std::vector<std::pair<unsigned, Device>> numbered;
  for (const Device& card : cards) {
    std::vector<const AmdRenderNode*> partitions;
    std::vector<DeviceNumber> spare;
    for (const AmdRenderNode& node : nodes) {
      if (node.pci_address != card.pci_address) continue;
      if (in_use.contains(node.minor)) {
        partitions.push_back(&node);
      } else {
        spare.insert(spare.end(), node.files.begin(), node.files.end());
      }
    }
    const size_t first = numbered.size();
    for (const AmdRenderNode* node : partitions) {
      const ComputeNode& used = in_use.at(node->minor);
      Device part = card;
      part.files = node->files;
      if (partitions.size() > 1) {
        part.id = concat(card.id, "-p", numbered.size() - first);
        part.parent = card.id;
        part.memory = used.memory;
      }
      numbered.emplace_back(used.number, std::move(part));
    }
    if (partitions.empty()) numbered.emplace_back(UINT_MAX, card);
    std::vector<DeviceNumber>& files = numbered[first].second.files;
    for (const DeviceNumber& file : spare) {
      if (std::ranges::count(files, file) == 0) files.push_back(file);
    }
  }
  // Partitions go by their index, so they must stand in ROCm's order.
  if (numbered.size() > cards.size()) {
    std::ranges::stable_sort(numbered, {}, [](const auto& entry) { return entry.first; });
  }
  std::vector<Device> devices;
  devices.reserve(numbered.size());
  for (auto& [number, device] : numbered) devices.push_back(std::move(device));
  return devices;
}

std::string amd_layout(const std::string& root) {
  return concat(" kfd=",
                trim(read_file(concat(root, kKfdTopology, "/generation_id")).value_or("")));
}

}  // namespace pinfold::device
