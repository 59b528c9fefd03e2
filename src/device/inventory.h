// The devices that Pinfold manages on this host. Every launch asks, so a host without any answers
// from three system calls, and one with some from a cache that is checked against the kernel's
// view. Only a miss calls NVML, in a helper that can be killed.
#pragma once

#include <string>
#include <vector>

#include "base/directory.h"
#include "base/result.h"
#include "device/settings.h"
#include "resource/device.h"

namespace pinfold::device {

// The kind of a card that no job can be granted and every job is fenced from: its driver did not
// answer, or it is in MIG mode with no instance. Its `model` says which.
inline constexpr const char* kUnavailableKind = "unavailable";
// The kind of a processor's own graphics on a host that has a card too.
inline constexpr const char* kIntegratedKind = "igpu";

// The discovered `cards` and the `named` files as one list. A card whose file is named takes the
// kind that the site gave it.
[[nodiscard]] std::vector<Device> classify(std::vector<Device> cards,
                                           const std::vector<Device>& named);

// Whether it is a GPU whose use can be read, and whether that is read from DRM.
[[nodiscard]] bool is_readable(const Device& device);
[[nodiscard]] bool is_drm_card(const Device& device);

// What admins call a device that is one of the host's `devices`. For NVIDIA's cards it is the
// minor number, as in "1", and for their MIG instances "1.0", "1.1" and so on. Others are counted.
[[nodiscard]] std::string number_of(const Device& device, const std::vector<Device>& devices);

// Whether to ask the driver again if its last answer is old. That can take `driver_timeout`, which
// only a caller who needs a device should pay.
enum class Retry : bool { no, yes };

// A failing driver is no error: its cards are of kUnavailableKind.
Result<std::vector<Device>> inventory(const Settings& settings, const std::string& state_dir,
                                      Retry retry = Retry::no);
// Makes the next caller ask the drivers, after a change that the kernel may show no sign of.
Status forget_inventory(const Directory& state);
// The devices whose use can be read.
[[nodiscard]] std::vector<Device> readable_gpus(const Settings& settings,
                                                const std::string& state_dir,
                                                Retry retry = Retry::no);

}  // namespace pinfold::device
