#include "device/nvidia.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "base/fd.h"
#include "base/text.h"
#include "device/background.h"
#include "device/inventory.h"
#include "device/nvml.h"
#include "device/sysfs.h"

namespace pinfold::device {
namespace {

// Minors 254 and 255 are nvidia-modeset and nvidiactl, which every job may open.
constexpr unsigned kMajor = 195;
constexpr unsigned kLastCardMinor = 253;

// The file through which the driver admits a process to "gpu0/gi1" or "gpu0/gi1/ci0".
Result<DeviceNumber> capability_file(const std::string& root, const std::string& instance) {
  std::optional<unsigned> major;
  const std::string majors = TRY(read_file(root + "/proc/devices"));
  for (const std::string_view line : split(majors, '\n')) {
    const auto entry = words(line);
    if (entry.size() == 2 && entry[1] == "nvidia-caps") major = parse_integer<unsigned>(entry[0]);
  }
  const std::string minors = TRY(read_file(root + "/proc/driver/nvidia-caps/mig-minors"));
  const auto minor = parse_integer<unsigned>(field(minors, instance + "/access").value_or(""));
  if (!major || !minor) return Error{concat("nvidia-caps has no device for ", instance)};
  return DeviceNumber{*major, *minor};
}

std::string pci_address(const Nvml& nvml, nvml::Handle handle) {
  nvml::PciInfo pci{};
  if (!nvml.ask(nvml::kGetPciInfo, handle, &pci)) return "";
  // The function number is only in the text, whose domain is not spelled as sysfs spells it.
  const std::string_view text(pci.bus_id, sizeof pci.bus_id);
  const size_t dot = text.substr(0, text.size() - 1).find('.');
  char address[40];
  std::snprintf(address, sizeof address, "%04x:%02x:%02x.%c", pci.domain, pci.bus, pci.device,
                dot == text.npos ? '0' : text[dot + 1]);
  return printable(address);
}

void identify(const Nvml& nvml, const NvmlUnit& unit, Device& device) {
  device.id = unit.uuid;
  device.model = nvml.text(nvml::kGetName, unit.handle).value_or(device.model);
  device.memory = nvml.memory(unit.handle).value_or({}).total;
}

Result<std::vector<Device>> describe_card(const std::string& root, const Nvml& nvml,
                                          unsigned index) {
  const NvmlCard card = TRY(nvml.card(index));
  unsigned minor = 0;
  TRY(nvml.ask(nvml::kGetMinor, card.handle, &minor));
  if (minor > kLastCardMinor) return Error{concat(card.uuid, " has no device file")};
  Device whole{.vendor = "nvidia",
               .pci_address = pci_address(nvml, card.handle),
               .files = {{kMajor, minor}}};
  identify(nvml, card, whole);
  locate_card(root, whole);
  if (!card.mig) return std::vector{whole};

  std::vector<Device> instances;
  for (const NvmlUnit& unit : card.instances) {
    Device instance = whole;
    instance.parent = whole.id;
    identify(nvml, unit, instance);
    unsigned gpu_instance = 0;
    unsigned compute_instance = 0;
    TRY(nvml.ask(nvml::kGetGpuInstance, unit.handle, &gpu_instance));
    TRY(nvml.ask(nvml::kGetComputeInstance, unit.handle, &compute_instance));
    const std::string name = concat("gpu", minor, "/gi", gpu_instance);
    instance.files.push_back(TRY(capability_file(root, name)));
    instance.files.push_back(TRY(capability_file(root, concat(name, "/ci", compute_instance))));
    instances.push_back(std::move(instance));
  }
  if (!instances.empty()) return instances;
  whole.kind = kUnavailableKind;
  whole.model = "in MIG mode, with no instance";
  return std::vector{whole};
}

// With its inode number, which tells it from an earlier directory of the same name.
std::string stamp(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? concat(path, '#', status.st_ino, ' ') : "";
}

}  // namespace

NvidiaCards list_nvidia_cards(const std::string& root, const Settings& settings) {
  const Duration deadline = uptime() + settings.driver_timeout;
  const std::string silence = "NVML gave no answer in " + format_duration(settings.driver_timeout);
  auto loading = in_background([library = settings.nvml_library] { return Nvml::load(library); });
  if (!ready_by(loading, deadline)) return {.fault = silence};
  const Result<Nvml> nvml = loading.get();
  if (!nvml) return {.fault = nvml.error().text()};

  NvidiaCards cards_found{.all_cards = nvml->card_count()};
  std::vector<std::future<Result<std::vector<Device>>>> cards;
  for (unsigned index = 0; index < nvml->card_count(); ++index) {
    cards.push_back(
        in_background([root, nvml = *nvml, index] { return describe_card(root, nvml, index); }));
  }
  for (auto& card : cards) {
    const auto devices = ready_by(card, deadline) ? card.get() : Error{silence};
    if (devices) {
      ++cards_found.cards;
      cards_found.devices.insert(cards_found.devices.end(), devices->begin(), devices->end());
    } else {
      cards_found.fault = devices.error().text();
    }
  }
  return cards_found;
}

std::string nvidia_layout(const std::string& root) {
  const std::string driver = root + "/proc/driver/nvidia";
  std::string layout = stamp(driver);
  // A container may have the device files alone.
  if (layout.empty()) return stamp(root + "/dev/nvidiactl");
  layout += join(names_in(driver + "/gpus"), " ");
  for (const std::string& card : names_in(driver + "/capabilities")) {
    const std::string instances = concat(driver, "/capabilities/", card, "/mig/");
    for (const std::string& outer : names_in(instances)) {
      for (const std::string& inner : names_in(instances + outer)) {
        if (inner.starts_with("ci")) layout += stamp(concat(instances, outer, '/', inner));
      }
    }
  }
  return layout;
}

void add_unavailable_cards(const std::string& root, NvidiaCards& cards_found) {
  const size_t cards =
      std::max(cards_found.all_cards, names_in(root + "/proc/driver/nvidia/gpus").size());
  if (cards_found.fault.empty() && cards_found.cards >= cards) return;
  if (cards_found.fault.empty()) cards_found.fault = "NVML does not list it";

  // The driver numbers its cards from 0, and their files are made only when first used.
  std::set<unsigned> minors;
  for (unsigned minor = 0; minor < cards; ++minor) minors.insert(minor);
  for (const std::string& name : names_in(root + "/dev")) {
    if (!name.starts_with("nvidia")) continue;
    const auto minor = parse_integer<unsigned>(std::string_view(name).substr(6));
    if (minor && *minor <= kLastCardMinor) minors.insert(*minor);
  }
  for (const Device& device : cards_found.devices) minors.erase(device.files.front().minor);
  for (const unsigned minor : minors) {
    cards_found.devices.push_back({.id = concat("/dev/nvidia", minor),
                                   .kind = kUnavailableKind,
                                   .vendor = "nvidia",
                                   .model = cards_found.fault,
                                   .files = {{kMajor, minor}}});
  }
}

}  // namespace pinfold::device
