#include "device/sysfs.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <map>

#include "base/directory.h"
#include "base/text.h"
#include "device/amd_partitions.h"

namespace pinfold::device {
namespace {

std::string text_of(const std::string& path) {
  return std::string(trim(read_file(path).value_or("")));
}

std::optional<uint64_t> number_in(const std::string& path) {
  return parse_integer<uint64_t>(text_of(path));
}

std::string resolved(const std::string& path) {
  char buffer[PATH_MAX];
  return realpath(path.c_str(), buffer) == nullptr ? "" : buffer;
}

std::string card_directory(const std::string& root, const Device& card) {
  return concat(root, "/sys/bus/pci/devices/", card.pci_address);
}

// "0000:3b:00.0". The domain has more digits behind some bridges.
bool is_pci_address(std::string_view name) {
  return name.size() >= 12 && std::ranges::count(name, ':') == 2 && name[name.size() - 2] == '.' &&
         name.find_first_not_of("0123456789abcdef:.") == std::string_view::npos;
}

// A device's real path runs through its host bridge ("pci0000:3a") and each bridge below that.
void locate(const std::string& root, const std::string& directory, Device& device) {
  const std::string path = resolved(directory);
  std::vector<std::string> chain;
  for (const std::string_view name : split(path, '/')) {
    if (is_pci_address(name) || (name.starts_with("pci") && name.find(':') != name.npos)) {
      chain.emplace_back(name);
    }
  }
  if (chain.empty() || !is_pci_address(chain.back())) return;
  device.pci_address = chain.back();
  chain.pop_back();
  device.bridges = std::move(chain);
  // It is -1 where the firmware does not say.
  const auto node = number_in(card_directory(root, device) + "/numa_node");
  if (node && *node <= kMaxId) device.nodes = {static_cast<NodeId>(*node)};
}

std::vector<DeviceNumber> drm_files(const std::string& directory) {
  std::vector<DeviceNumber> files;
  for (const std::string& name : names_in(directory + "/drm")) {
    const std::string text = text_of(concat(directory, "/drm/", name, "/dev"));
    const auto parts = split(text, ':');
    if (parts.size() != 2) continue;
    const auto major_number = parse_integer<unsigned>(parts[0]);
    const auto minor_number = parse_integer<unsigned>(parts[1]);
    if (major_number && minor_number) files.push_back({*major_number, *minor_number});
  }
  return files;
}

size_t count_numbered(const std::string& directory, std::string_view prefix) {
  return std::ranges::count_if(names_in(directory), [prefix](std::string_view name) {
    return name.starts_with(prefix) && parse_integer<unsigned>(name.substr(prefix.size()));
  });
}

// xe has a tile for each stack, and i915 a "gt". The second gt of a processor's own graphics is its
// media engine.
unsigned stacks_of(const std::string& directory, const Device& card) {
  if (card.vendor != "intel" || is_integrated(card)) return 1;
  size_t stacks = std::max<size_t>(count_numbered(directory, "tile"), 1);
  for (const std::string& name : names_in(directory + "/drm")) {
    stacks = std::max(stacks, count_numbered(concat(directory, "/drm/", name, "/gt"), "gt"));
  }
  return stacks;
}

// A serial number that two cards have names neither.
void tell_twins_apart(std::vector<Device>& cards) {
  std::map<std::string, unsigned> uses;
  for (const Device& card : cards) ++uses[card.id];
  for (Device& card : cards) {
    if (uses[card.id] > 1) card.id = "PCI-" + card.pci_address;
  }
}

std::optional<double> scaled(std::optional<uint64_t> number, double unit) {
  return number ? std::optional(static_cast<double>(*number) / unit) : std::nullopt;
}

}  // namespace

std::vector<std::string> names_in(const std::string& directory) {
  const auto opened = Directory::open(directory);
  if (!opened) return {};
  std::vector<std::string> names = opened->list().value_or({});
  std::ranges::sort(names);
  return names;
}

std::optional<DeviceNumber> character_device(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISCHR(status.st_mode)) return std::nullopt;
  return DeviceNumber{major(status.st_rdev), minor(status.st_rdev)};
}

void locate_card(const std::string& root, Device& card) {
  if (card.pci_address.empty()) return;
  const std::string directory = card_directory(root, card);
  locate(root, directory, card);
  std::ranges::copy(drm_files(directory), std::back_inserter(card.files));
}

bool is_integrated(const Device& card) {
  return card.vendor == "intel" && card.pci_address == "0000:00:02.0";
}

std::vector<Device> drm_cards(const std::string& root) {
  std::vector<Device> cards;
  std::vector<AmdRenderNode> amd_nodes;
  for (const std::string& name : names_in(root + "/sys/class/drm")) {
    if (!name.starts_with("renderD")) continue;
    const std::string directory = resolved(concat(root, "/sys/class/drm/", name, "/device"));
    const std::string driver = base_name(resolved(directory + "/driver"));
    const unsigned number = parse_integer<unsigned>(name.substr(name.find('D') + 1)).value_or(0);
    if (base_name(directory).starts_with("amdgpu_xcp")) {
      amd_nodes.push_back({.minor = number, .files = drm_files(directory)});
    }
    if (driver != "amdgpu" && driver != "i915" && driver != "xe") continue;
    if (!is_pci_address(base_name(directory))) continue;

    Device card{.vendor = driver == "amdgpu" ? "amd" : "intel",
                .model = printable(text_of(directory + "/product_name")),
                .pci_address = base_name(directory)};
    if (card.model.empty()) card.model = concat(driver, ' ', text_of(directory + "/device"));
    // ROCm's name for a card that has a serial number.
    const std::string serial = text_of(directory + "/unique_id");
    card.id = parse_integer<uint64_t>(serial, 16).value_or(0) != 0 ? "GPU-" + serial
                                                                   : "PCI-" + card.pci_address;
    const auto memory = number_in(directory + "/mem_info_vram_total");
    if (memory.value_or(0) > 0) card.memory = Bytes{*memory};
    locate_card(root, card);
    card.stacks = stacks_of(directory, card);
    if (driver == "amdgpu") amd_nodes.push_back({number, card.pci_address, card.files});
    cards.push_back(std::move(card));
  }
  std::ranges::sort(cards, {}, &Device::pci_address);
  tell_twins_apart(cards);
  return split_into_partitions(root, cards, std::move(amd_nodes));
}

Reading read_drm_card(const std::string& root, const Device& card) {
  const std::string directory = card_directory(root, card);
  Reading reading{.id = card.id};
  if (names_in(directory + "/drm").empty()) reading.health = "the card has left its driver";
  // These two are the whole card's, and say nothing of one partition.
  if (card.parent.empty()) {
    if (const auto used = number_in(directory + "/mem_info_vram_used")) {
      reading.memory_used = Bytes{*used};
    }
    const auto busy = number_in(directory + "/gpu_busy_percent");
    if (busy && *busy <= 100) reading.utilization = *busy;
  }
  for (const std::string& name : names_in(directory + "/hwmon")) {
    const auto take = [&](std::optional<double>& figure, const char* file, double unit) {
      if (!figure) figure = scaled(number_in(concat(directory, "/hwmon/", name, '/', file)), unit);
    };
    take(reading.watts, "power1_average", 1e6);
    take(reading.watts, "power1_input", 1e6);
    take(reading.joules, "energy1_input", 1e6);
    take(reading.joules, "energy2_input", 1e6);  // xe counts the package from 2
    take(reading.celsius, "temp1_input", 1e3);
    take(reading.celsius, "temp2_input", 1e3);
  }
  return reading;
}

Device named_device(const std::string& root, const std::string& kind, const std::string& path,
                    DeviceNumber file) {
  Device device{.id = path, .kind = kind, .files = {file}};
  locate(root, concat(root, "/sys/dev/char/", file.major, ':', file.minor), device);
  return device;
}

}  // namespace pinfold::device
