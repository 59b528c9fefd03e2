// The [gridengine] table. docs/gridengine.md describes its keys.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "config/config.h"

namespace pinfold::gridengine {

inline constexpr std::string_view kTable = "gridengine";

enum class GpuFigure { count, peak_memory_bytes, busy_seconds, utilization_percent, energy_joules };
// "gpu_count".
[[nodiscard]] std::string to_string(GpuFigure figure);
[[nodiscard]] std::vector<GpuFigure> all_gpu_figures();

struct Settings {
  std::string bin_dir;  // of sge_shepherd and qstat; if empty, that of execd's own program
  std::vector<std::string> memory_complexes = {"h_rss", "h_vmem"};  // the lowest is the limit
  std::string gpu_complex = "gpu";                                  // empty for none
  bool cores_from_slots = false;
  std::map<std::string, GpuFigure> usage;  // by accounting field
};

Status check_table(const config::Value& table);
// Those of a configuration that has been loaded, and so checked.
[[nodiscard]] Settings settings_of(const Config& config);

}  // namespace pinfold::gridengine
