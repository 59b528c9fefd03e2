// The site's rules for devices.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "base/units.h"

namespace pinfold::device {

// What becomes of a job that holds more of a card's memory than its share.
enum class OverShare { flag, kill };

// How CUDA_VISIBLE_DEVICES names whole cards.
enum class CudaNames { uuids, numbers };

struct Settings {
  std::string nvml_library;  // empty: libnvidia-ml.so.1, on a host that has NVIDIA's driver
  std::map<std::string, std::vector<std::string>> named;  // kind -> paths of character devices
  OverShare over_share = OverShare::flag;
  Duration driver_timeout = std::chrono::seconds(10);
  CudaNames cuda_names = CudaNames::uuids;
};

void to_json(Json& json, const Settings& settings);
void from_json(const Json& json, Settings& settings);

}  // namespace pinfold::device
