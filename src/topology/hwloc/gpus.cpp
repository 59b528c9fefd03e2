#include "topology/hwloc/gpus.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <map>

#include "base/text.h"

namespace pinfold::topology {
namespace {

constexpr unsigned kDisplayClass = 0x03;
constexpr unsigned kVgaController = 0x0300;

std::string vendor_of(hwloc_obj_t card) {
  switch (card->attr->pcidev.vendor_id) {
    case 0x10de:
      return "nvidia";
    case 0x1002:
      return "amd";
    case 0x8086:
      return "intel";
    default:
      return "";
  }
}

// The first of `keys` that the card or one of its OS devices has.
std::string_view info(hwloc_obj_t card, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const char* value = hwloc_obj_get_info_by_name(card, key)) return value;
    for (hwloc_obj_t child = card->io_first_child; child != nullptr; child = child->next_sibling) {
      if (const char* value = hwloc_obj_get_info_by_name(child, key)) return value;
    }
  }
  return {};
}

// A compute library has named it; or, in a file exported without those libraries, it is a display
// device of a GPU maker. VGA controllers count only if NVIDIA's, for the rest are mostly consoles.
bool is_gpu(hwloc_obj_t card) {
  for (hwloc_obj_t child = card->io_first_child; child != nullptr; child = child->next_sibling) {
    const std::string_view name = child->name != nullptr ? child->name : "";
    for (const char* library : {"nvml", "cuda", "rsmi", "ze"}) {
      if (name.starts_with(library)) return true;
    }
  }
  const unsigned pci_class = card->attr->pcidev.class_id;
  if (pci_class >> 8 != kDisplayClass) return false;
  return pci_class == kVgaController ? vendor_of(card) == "nvidia" : !vendor_of(card).empty();
}

std::string pci_address(const hwloc_obj_attr_u::hwloc_pcidev_attr_s& pci) {
  char text[32];
  std::snprintf(text, sizeof text, "%04x:%02x:%02x.%x", pci.domain, pci.bus, pci.dev, pci.func);
  return text;
}

// Spelled as in sysfs.
std::string bridge_name(const hwloc_obj_attr_u::hwloc_bridge_attr_s& bridge) {
  if (bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI) return pci_address(bridge.upstream.pci);
  char text[32];
  std::snprintf(text, sizeof text, "pci%04x:%02x", bridge.downstream.pci.domain,
                bridge.downstream.pci.secondary_bus);
  return text;
}

std::optional<Bytes> memory_of(hwloc_obj_t card) {
  std::string_view text = info(
      card, {"CUDAGlobalMemorySize", "RSMIVRAMSize", "LevelZeroHBMSize", "OpenCLGlobalMemorySize"});
  // hwloc gives these in KiB, and from 3.0 says so.
  if (text.ends_with("KiB")) text.remove_suffix(3);
  const auto size = parse_integer<uint32_t>(text);
  return size > 0U ? std::optional(kib(*size)) : std::nullopt;
}

Device describe(hwloc_topology_t machine, hwloc_obj_t card) {
  Device device;
  device.pci_address = pci_address(card->attr->pcidev);
  device.id = printable(info(card, {"NVIDIAUUID", "AMDUUID", "LevelZeroUUID"}));
  device.vendor = vendor_of(card);
  device.model = printable(info(card, {"GPUModel", "LevelZeroModel", "PCIDevice"}));
  device.memory = memory_of(card);
  for (hwloc_obj_t up = card->parent; up->type == HWLOC_OBJ_BRIDGE; up = up->parent) {
    device.bridges.push_back(bridge_name(up->attr->bridge));
  }
  std::ranges::reverse(device.bridges);
  const hwloc_const_nodeset_t near = hwloc_get_non_io_ancestor_obj(machine, card)->nodeset;
  for (int id = hwloc_bitmap_first(near); id >= 0 && id <= int{kMaxId};
       id = hwloc_bitmap_next(near, id)) {
    device.nodes.insert(id);
  }
  return device;
}

}  // namespace

std::vector<Device> gpus_in(hwloc_topology_t machine) {
  std::vector<Device> gpus;
  for (hwloc_obj_t card = hwloc_get_next_pcidev(machine, nullptr); card != nullptr;
       card = hwloc_get_next_pcidev(machine, card)) {
    if (is_gpu(card)) gpus.push_back(describe(machine, card));
  }
  // People blank the UUIDs of a file that they share, and one that two cards have names neither.
  std::map<std::string, unsigned> uses;
  for (const Device& gpu : gpus) ++uses[gpu.id];
  for (Device& gpu : gpus) {
    if (gpu.id.empty() || uses[gpu.id] > 1) gpu.id = gpu.pci_address;
  }
  return gpus;
}

}  // namespace pinfold::topology
