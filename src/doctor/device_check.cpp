// The devices that jobs can be granted.
#include <map>

#include "base/text.h"
#include "device/inventory.h"
#include "device/sysfs.h"
#include "doctor/checks.h"

namespace pinfold::doctor {

Status check_devices(const Config& config, Findings& findings) {
  for (const auto& [kind, paths] : config.devices.named) {
    for (const std::string& path : paths) {
      if (device::character_device(path)) continue;
      findings.warn(concat("the ", kind, ' ', path, " is not a character device"),
                    "load its driver, or take it out of [devices]");
    }
  }
  std::map<std::string, uint64_t> counts;
  for (const Device& found :
       TRY(device::inventory(config.devices, config.state_dir, device::Retry::yes))) {
    if (found.kind == device::kUnavailableKind) {
      findings.fail(concat("no job can have ", found.id, ": ", found.model),
                    "see the driver's log (dmesg) and nvml_library; give a card in MIG mode an "
                    "instance");
    } else {
      ++counts[found.model.empty() ? found.kind : concat(found.kind, " (", found.model, ')')];
    }
  }
  for (const auto& [kind, count] : counts) findings.ok(concat(count, " x ", kind));
  if (findings.all().empty()) findings.ok("none");
  return {};
}

}  // namespace pinfold::doctor
