#include "execd_plugin/gridengine/tools/load_values.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::gridengine {
namespace {

// "GPU-" and the first group of a UUID.
constexpr size_t kShortId = 12;
constexpr size_t kMostPids = 8;

// As many whole entries as fit, and then "+N" for the rest.
std::string cut_to_fit(const std::vector<std::string>& entries) {
  if (entries.empty()) return kNoLoadValue;
  std::string text = join(entries, ";");
  std::string rest;
  for (size_t left = entries.size(); text.size() + rest.size() > kLongestLoadValue;) {
    text.resize(text.size() - std::min(text.size(), entries[--left].size() + 1));
    rest = concat(text.empty() ? "+" : ";+", entries.size() - left);
  }
  return text + rest;
}

std::string in_mib(uint64_t bytes) {
  return concat(bytes / mib(1).count, 'M');
}

// "12.1=GPU-5bfd1e2a,2048M,71%,902/7,903/8".
std::string gpu_entry(const JobId& id, const device::Usage& gpu, size_t most_pids) {
  const auto& [peak_memory, mean_memory, utilization, busy] = gpu.figures;
  const bool is_uuid = gpu.id.starts_with("GPU-") || gpu.id.starts_with("MIG-");
  std::string entry = concat(id, '=', printable(is_uuid ? gpu.id.substr(0, kShortId) : gpu.id), ',',
                             peak_memory ? in_mib(peak_memory->count) : "-", ',',
                             utilization ? fixed(*utilization, 0) + '%' : "-");
  const size_t shown = std::min(most_pids, gpu.processes.size());
  for (size_t i = 0; i < shown; ++i) {
    const device::ProcessUsage& process = gpu.processes[i];
    entry += concat(',', process.pid);
    if (process.ns_pids.size() > 1) entry += concat('/', process.ns_pids.back());
  }
  return shown == gpu.processes.size() ? entry : concat(entry, ",+", gpu.processes.size() - shown);
}

// Pids give way before any job does.
std::string gpu_use(const std::vector<status::JobDevices>& jobs) {
  for (size_t most_pids = kMostPids;; most_pids /= 2) {
    std::vector<std::string> entries;
    for (const status::JobDevices& job : jobs) {
      for (const device::Usage& gpu : job.devices) {
        entries.push_back(gpu_entry(job.id, gpu, most_pids));
      }
    }
    if (most_pids == 0 || join(entries, ";").size() <= kLongestLoadValue)
      return cut_to_fit(entries);
  }
}

void add_free(Variables& values, const placement::Zones& zones, std::string_view resource,
              std::string_view name) {
  const auto spell = [&](uint64_t amount) {
    return placement::is_in_bytes(resource) ? in_mib(amount) : concat(amount);
  };
  std::vector<std::string> entries;
  uint64_t most = 0;
  for (const placement::Zone& zone : zones.zones) {
    const uint64_t free = zone.resource(resource).available;
    entries.push_back(concat(zone.node, '=', spell(free)));
    most = std::max(most, free);
  }
  values[concat("pinfold_free_", name)] = cut_to_fit(entries);
  values[concat("pinfold_numa_", name)] = spell(most);
}

}  // namespace

Variables load_values(const placement::Zones& zones, const std::vector<status::JobDevices>& jobs) {
  std::vector<std::string> stuck;
  for (const status::JobDevices& job : jobs) {
    if (job.is_stuck) stuck.push_back(to_string(job.id));
  }
  Variables values{{"pinfold_stuck", concat(stuck.size())},
                   {"pinfold_stuck_jobs", cut_to_fit(stuck)},
                   {"pinfold_gpu_use", gpu_use(jobs)}};
  add_free(values, zones, placement::kCoresResource, "cores");
  add_free(values, zones, placement::kMemoryResource, "mem");
  add_free(values, zones, kGpuKind, "gpus");
  return values;
}

}  // namespace pinfold::gridengine
