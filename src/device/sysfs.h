// Devices as sysfs shows them. `root` stands before every path, and is empty on a real host.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/reading.h"
#include "resource/device.h"

namespace pinfold::device {

// In order, and none if there is no such directory.
[[nodiscard]] std::vector<std::string> names_in(const std::string& directory);

// Unset unless `path` is a character device.
[[nodiscard]] std::optional<DeviceNumber> character_device(const std::string& path);

// Adds what sysfs knows of the card at `card.pci_address`: its nodes, bridges and DRM files.
void locate_card(const std::string& root, Device& card);

// Whether it is an Intel processor's own graphics, which always have the same address.
[[nodiscard]] bool is_integrated(const Device& card);

// The cards of amdgpu, i915 and xe by PCI address, or their partitions in ROCm's order. It reads
// nothing that waits for a card.
[[nodiscard]] std::vector<Device> drm_cards(const std::string& root);
// What such a card says of itself, without its processes. This can wait for the card.
[[nodiscard]] Reading read_drm_card(const std::string& root, const Device& card);

// A device that the site names. Its id is its path.
[[nodiscard]] Device named_device(const std::string& root, const std::string& kind,
                                  const std::string& path, DeviceNumber file);

}  // namespace pinfold::device
