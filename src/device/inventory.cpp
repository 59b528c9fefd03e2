#include "device/inventory.h"

#include <fcntl.h>

#include <algorithm>

#include "base/directory.h"
#include "base/file_lock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/sealed_file.h"
#include "device/amd_partitions.h"
#include "device/driver_helper.h"
#include "device/nvidia.h"
#include "device/release.h"
#include "device/sysfs.h"
#include "proc/host.h"

namespace pinfold::device {
namespace {

using namespace std::chrono_literals;

constexpr Format kFormat{"devices", 1};

struct Cache {
  std::string key;  // all that `devices` depends on
  std::vector<Device> devices;
  unsigned failures = 0;  // of the driver, in a row
  Duration made{};        // the uptime
  bool in_doubt = false;  // the last answer lacked some of `devices`

  // The kernel shows no sign of a card that is lost, or that leaves MIG mode, so an answer lasts a
  // minute. After failures the wait doubles from 10 s to about 40 min.
  [[nodiscard]] bool serves(const std::string& wanted, Retry retry) const {
    const Duration life = in_doubt        ? 10s
                          : failures == 0 ? 1min
                                          : 5s * (1 << std::min(failures, 9U));
    return key == wanted && (retry == Retry::no || uptime() < made + life);
  }
};

void from_json(const Json& json, Cache& cache) {
  json.at("key").get_to(cache.key);
  json.at("devices").get_to(cache.devices);
  json.at("failures").get_to(cache.failures);
  json.at("made").get_to(cache.made);
  json.at("in_doubt").get_to(cache.in_doubt);
}

Status save(const Directory& state, const Cache& cache) {
  const Json json{{"key", cache.key},
                  {"devices", cache.devices},
                  {"failures", cache.failures},
                  {"made", cache.made},
                  {"in_doubt", cache.in_doubt}};
  return save_sealed(state, kFormat, json, 0644);
}

Result<NvidiaCards> ask_nvml(const Settings& settings) {
  helper::Process process =
      TRY(helper::Process::start({kDevicesProgram, "survey", dump(settings)}));
  // The helper keeps to the timeout itself, unless the driver stops the whole process.
  return decode<NvidiaCards>(TRY(read_value(process, uptime() + settings.driver_timeout + 2s)));
}

// What the kernel shows at no cost: enough to tell whether there are devices, and the same ones.
struct KernelView {
  bool nvidia = false;
  bool drm = false;
  std::vector<Device> named;
  std::string text;
};

KernelView look(const Settings& settings) {
  KernelView view{.text = settings.nvml_library + nvidia_layout("")};
  view.nvidia = !view.text.empty();
  for (const std::string& name : names_in("/sys/class/drm")) {
    if (!name.starts_with("renderD")) continue;
    view.drm = true;
    view.text += ' ' + name;
  }
  if (view.drm) view.text += amd_layout("");
  for (const auto& [kind, paths] : settings.named) {
    for (const std::string& path : paths) {
      const auto file = character_device(path);
      if (!file) continue;  // its driver may load later
      view.named.push_back({.id = path, .kind = kind, .files = {*file}});
      view.text += concat(' ', kind, '=', path, '=', file->major, ':', file->minor);
    }
  }
  return view;
}

void discover(const Settings& settings, const KernelView& view, bool may_ask, Cache& cache) {
  std::vector<Device> cards;
  if (view.nvidia) {
    auto asked = may_ask ? ask_nvml(settings) : released_error();
    NvidiaCards cards_found =
        asked ? std::move(*asked) : NvidiaCards{.fault = asked.error().text()};
    add_unavailable_cards("", cards_found);
    cache.failures = cards_found.fault.empty() ? 0 : cache.failures + 1;
    cards = std::move(cards_found.devices);
  }
  if (view.drm) std::ranges::move(drm_cards(""), std::back_inserter(cards));
  std::vector<Device> named;
  named.reserve(view.named.size());
  for (const Device& file : view.named) {
    named.push_back(named_device("", file.kind, file.id, file.files.front()));
  }
  std::vector<Device> devices = classify(std::move(cards), named);
  // One bad answer, from a busy host say, does not take away cards that were working.
  cache.in_doubt = !cache.in_doubt && cache.failures > 0 &&
                   std::ranges::count_if(devices, is_readable) <
                       std::ranges::count_if(cache.devices, is_readable);
  if (!cache.in_doubt) cache.devices = std::move(devices);
  cache.made = uptime();
}

}  // namespace

std::vector<Device> classify(std::vector<Device> cards, const std::vector<Device>& named) {
  std::vector<Device> devices = std::move(cards);
  for (Device& card : devices) {
    if (devices.size() > 1 && is_integrated(card)) card.kind = kIntegratedKind;
  }
  for (const Device& file : named) {
    // A file that has two names would be granted twice.
    bool known = false;
    for (Device& device : devices) {
      if (std::ranges::count(device.files, file.files.front()) == 0) continue;
      known = true;
      if (!device.vendor.empty() && device.kind != kUnavailableKind) device.kind = file.kind;
    }
    if (!known) devices.push_back(file);
  }
  return devices;
}

std::string number_of(const Device& device, const std::vector<Device>& devices) {
  const auto count_before = [&](auto is_alike) {
    return std::count_if(devices.begin(), std::ranges::find(devices, device.id, &Device::id),
                         is_alike);
  };
  if (device.vendor != "nvidia" || device.files.empty()) {
    const auto number =
        count_before([&](const Device& other) { return other.vendor == device.vendor; });
    const bool is_beside_nvidia = std::ranges::count(devices, "nvidia", &Device::vendor) > 0;
    return concat(is_beside_nvidia ? device.vendor : "", number);
  }
  const unsigned card = device.files.front().minor;
  if (device.parent.empty()) return concat(card);
  return concat(card, '.',
                count_before([&](const Device& other) { return other.parent == device.parent; }));
}

bool is_readable(const Device& device) {
  return device.kind == kGpuKind && !device.vendor.empty();
}

bool is_drm_card(const Device& device) {
  return is_readable(device) && device.vendor != "nvidia";
}

Result<std::vector<Device>> inventory(const Settings& settings, const std::string& state_dir,
                                      Retry retry) {
  const KernelView view = look(settings);
  if (view.text.empty()) return std::vector<Device>();
  const std::string key = printable(concat(TRY(proc::boot_id()), ' ', view.text), kMaxFileSize);
  Cache cache = load_sealed<Cache>(state_dir, kFormat).value_or({});
  if (cache.serves(key, retry)) return std::move(cache.devices);

  // One caller asks the driver while the others wait. Whoever may not write here does without.
  const Directory state = Directory::ensure_for_owner(state_dir, 0755).value_or({});
  std::optional<FileLock> lock;
  if (auto file = open_lock_file(state, "devices.lock")) {
    lock = TRY(FileLock::take(std::move(*file), state.path_of("devices.lock"),
                              {settings.driver_timeout + 1min}));
    cache = load_sealed<Cache>(state_dir, kFormat).value_or({});
    if (cache.serves(key, retry)) return std::move(cache.devices);
  }
  // While the GPUs are released the last list stands. Without one, NVIDIA's cards are unavailable.
  const std::optional<Fd> permit = driver_permit(state_dir);
  if (!permit && cache.key == key) return std::move(cache.devices);
  if (cache.key != key) cache = {.key = key};
  discover(settings, view, permit.has_value(), cache);
  if (lock && permit) log::if_failed(save(state, cache), "cannot save the list of devices");
  return std::move(cache.devices);
}

Status forget_inventory(const Directory& state) {
  return state.remove_file(std::string(kFormat.kind));
}

std::vector<Device> readable_gpus(const Settings& settings, const std::string& state_dir,
                                  Retry retry) {
  std::vector<Device> devices = inventory(settings, state_dir, retry).value_or({});
  std::erase_if(devices, [](const Device& device) { return !is_readable(device); });
  return devices;
}

}  // namespace pinfold::device
