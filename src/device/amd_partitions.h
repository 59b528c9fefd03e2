// The partitions of AMD's cards, from the MI300 on.
//
// Such a card has its own render node, and more that belong to no PCI device. They are all there in
// every mode, and only the compute driver (KFD) says which are partitions now.
#pragma once

#include <string>
#include <vector>

#include "resource/device.h"

namespace pinfold::device {

struct AmdRenderNode {
  unsigned minor = 0;
  std::string pci_address;          // empty unless it is a card's own
  std::vector<DeviceNumber> files;  // itself and its primary node
};

// Replaces each of `cards` that is partitioned by its partitions. A node that is not in use goes to
// its card's first device, so that it is fenced too. `root` stands before every path.
[[nodiscard]] std::vector<Device> split_into_partitions(const std::string& root,
                                                        const std::vector<Device>& cards,
                                                        std::vector<AmdRenderNode> nodes);

// Text that changes with each change of a card's partitions.
[[nodiscard]] std::string amd_layout(const std::string& root);

}  // namespace pinfold::device
