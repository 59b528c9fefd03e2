// Finding NVIDIA's cards. `root` stands before every path, and is empty on a real host.
#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "device/settings.h"
#include "resource/device.h"

namespace pinfold::device {

struct NvidiaCards {
  std::vector<Device> devices;
  size_t cards = 0;        // how many were described
  size_t all_cards = 0;    // how many NVML counted
  std::string fault = {};  // why the others were not
};

void to_json(Json& json, const NvidiaCards& cards_found);
void from_json(const Json& json, NvidiaCards& cards_found);

// Asks NVML, for at most `driver_timeout`, and may leave threads stuck in it.
[[nodiscard]] NvidiaCards list_nvidia_cards(const std::string& root, const Settings& settings);

// The rest reads only directories, which the driver lists without taking a card's lock.

// Text that changes with the driver's cards and their MIG instances. Empty without a driver.
[[nodiscard]] std::string nvidia_layout(const std::string& root);
// Adds the card files that are not among those found, so that they are fenced all the same.
void add_unavailable_cards(const std::string& root, NvidiaCards& cards_found);

}  // namespace pinfold::device
