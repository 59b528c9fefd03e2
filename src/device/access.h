// What a grant of devices means for a job: the files it may not open, and what it is told.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "device/settings.h"
#include "resource/device.h"

namespace pinfold::device {

// Every managed file that none of the `granted` ids needs, in order. The instances of a MIG card
// all list the card's own file, so it stays open to a job that has any of them.
[[nodiscard]] std::vector<DeviceNumber> denied_files(const std::vector<Device>& devices,
                                                     const std::vector<std::string>& granted);

// For each vendor on the host, the variable that shows its runtime the granted cards and hides the
// rest. Runtimes that take indices count the cards they can open, hence `fenced`.
[[nodiscard]] std::map<std::string, std::string> environment(
    const std::vector<Device>& devices, const std::vector<std::string>& granted, bool fenced = true,
    CudaNames cuda_names = CudaNames::uuids);

}  // namespace pinfold::device
