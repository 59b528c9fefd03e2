#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "base/id_set.h"
#include "base/json_fwd.h"
#include "base/units.h"

namespace pinfold {

inline constexpr const char* kGpuKind = "gpu";

// A character device file.
struct DeviceNumber {
  unsigned major = 0;
  unsigned minor = 0;

  friend auto operator<=>(const DeviceNumber&, const DeviceNumber&) = default;
};

// Something that a job can be granted: a card, a MIG instance, or a device that the site names.
struct Device {
  std::string id;               // stable across boots: a UUID where there is one, never an index
  std::string kind = kGpuKind;  // or the site's name for this kind of device
  std::string vendor;           // "nvidia", "amd", "intel", or empty
  std::string model;
  std::string pci_address;  // "0000:3b:00.0", or empty
  std::string parent;       // the id of the card that a MIG instance or a partition is cut from
  std::optional<Bytes> memory;
  NodeSet nodes;                     // the nodes it is near: one, several or none
  std::vector<std::string> bridges;  // its PCI path from the root; near devices share more of it
  std::vector<DeviceNumber> files;   // what a job must open to use it
  unsigned stacks = 1;               // the devices that an Intel card is to its runtime

  friend bool operator==(const Device&, const Device&) = default;
};

void to_json(Json& json, const Device& device);
void from_json(const Json& json, Device& device);

}  // namespace pinfold
