#include "device/access.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "device/inventory.h"

namespace pinfold::device {
namespace {

struct Runtime {
  std::string_view vendor;
  const char* variable;
  bool blank_hides_all;
};
constexpr Runtime kRuntimes[] = {
    {"nvidia", "CUDA_VISIBLE_DEVICES", true},
    {"amd", "ROCR_VISIBLE_DEVICES", false},
    {"intel", "ZE_AFFINITY_MASK", false},
};

bool is_among(const std::vector<std::string>& ids, const Device& device) {
  return std::ranges::find(ids, device.id) != ids.end();
}

// The partitions of an AMD card have none: most kernels give them all the card's.
bool has_uuid(const Device& device) {
  return device.id.starts_with("MIG-") || (device.id.starts_with("GPU-") && device.parent.empty());
}

// In the order in which the runtime counts them.
std::vector<const Device*> cards_of(const Runtime& runtime, const std::vector<Device>& devices) {
  std::vector<const Device*> cards;
  for (const Device& device : devices) {
    if (device.vendor == runtime.vendor) cards.push_back(&device);
  }
  std::stable_partition(cards.begin(), cards.end(),
                        [](const Device* card) { return card->kind != kIntegratedKind; });
  return cards;
}

// Only whole cards that work have a number that we can tell.
bool cuda_can_count(const std::vector<const Device*>& cards,
                    const std::vector<std::string>& granted, bool fenced) {
  return std::ranges::all_of(cards, [&](const Device* card) {
    if (fenced && !is_among(granted, *card)) return true;
    return card->parent.empty() && card->kind != kUnavailableKind;
  });
}

}  // namespace

std::vector<DeviceNumber> denied_files(const std::vector<Device>& devices,
                                       const std::vector<std::string>& granted) {
  std::set<DeviceNumber> denied;
  for (const Device& device : devices) denied.insert(device.files.begin(), device.files.end());
  for (const Device& device : devices) {
    if (!is_among(granted, device)) continue;
    for (const DeviceNumber& file : device.files) denied.erase(file);
  }
  return {denied.begin(), denied.end()};
}

std::map<std::string, std::string> environment(const std::vector<Device>& devices,
                                               const std::vector<std::string>& granted, bool fenced,
                                               CudaNames cuda_names) {
  std::map<std::string, std::string> variables;
  if (!granted.empty()) variables["PINFOLD_DEVICES"] = join(granted, ",");
  for (const Runtime& runtime : kRuntimes) {
    const std::vector<const Device*> cards = cards_of(runtime, devices);
    if (cards.empty()) continue;
    const bool numbered = runtime.vendor == "nvidia" && cuda_names == CudaNames::numbers &&
                          cuda_can_count(cards, granted, fenced);
    std::vector<std::string> visible;
    size_t on_host = 0;
    for (const Device* card : cards) {
      for (unsigned stack = 0; stack < card->stacks; ++stack, ++on_host) {
        if (!is_among(granted, *card)) continue;
        const size_t index = fenced ? visible.size() : on_host;
        visible.push_back(has_uuid(*card) && !numbered ? card->id : concat(index));
      }
    }
    // CUDA would otherwise count from the fastest card, and NVML counts by address.
    if (numbered && !visible.empty()) variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
    // A job may have Level Zero count cards and not stacks. Behind the fence that leaves some
    // indices over, which it ignores. Without a fence they would name the wrong cards.
    if (!fenced && on_host > cards.size()) variables["ZE_FLAT_DEVICE_HIERARCHY"] = "FLAT";
    // Where a blank value can mean every card, an index past the last one means none.
    if (visible.empty() && !runtime.blank_hides_all) visible.push_back(concat(on_host));
    variables[runtime.variable] = join(visible, ",");
  }
  return variables;
}

}  // namespace pinfold::device
