#include "status/machine_picture.h"

#include <algorithm>

#include "base/text.h"
#include "device/inventory.h"
#include "placement/pool.h"
#include "placement/zones.h"
#include "terminal/output.h"

namespace pinfold::status {
namespace {

using placement::FreeResources;

constexpr std::pair<char, const char*> kLegend[] = {
    {'#', "planned"},     {'x', "another job's"},
    {'+', "partly free"}, {'.', "free"},
    {'r', "reserved"},    {'p', "another pool's"},
    {'!', "unavailable"}, {'|', "next last-level cache"}};

// The CPUs that `after` holds more often than `before`.
CpuSet planned_cpus(const Bookings& before, const Bookings& after) {
  const auto& earlier = before.dedicated_cpus.layers;
  const auto& later = after.dedicated_cpus.layers;
  CpuSet planned;
  for (size_t i = 0; i < later.size(); ++i) {
    planned |= i < earlier.size() ? later[i] - earlier[i] : later[i];
  }
  return planned;
}

// By node.
std::vector<std::string> core_marks(const FreeResources& before, const FreeResources& after,
                                    const std::string& pool) {
  const topology::Topology& topology = after.topology;
  const CpuSet planned = planned_cpus(before.bookings, after.bookings);
  const CpuSet unowned = after.unowned(topology.cpus());
  const CpuSet free = unowned & placement::pool_cpus(topology, after.site, pool);
  const auto mark = [&](const CpuSet& cpus) {
    if (planned.intersects(cpus)) return '#';
    if (free.intersects(cpus)) return free.contains(cpus) ? '.' : '+';
    if (after.site.reserved_cpus.contains(cpus)) return 'r';
    return unowned.contains(cpus) ? 'p' : 'x';
  };
  const bool caches_are_shared = topology.cores.back().cache + 1 < topology.cores.size();
  std::vector<std::string> rows(topology.nodes.size());
  std::vector<unsigned> last_cache(topology.nodes.size());
  for (const topology::Core& core : topology.cores) {
    const size_t node = *topology.index_of(core.node);
    const bool next_cache = std::exchange(last_cache[node], core.cache) != core.cache;
    if (next_cache && caches_are_shared && !rows[node].empty()) rows[node] += '|';
    rows[node] += mark(core.cpus);
  }
  return rows;
}

char device_mark(const FreeResources& before, const FreeResources& after, const Device& device) {
  if (device.kind == device::kUnavailableKind) return '!';
  if (after.is_free(device)) return '.';
  if (before.is_free(device) || before.room_on(device) != after.room_on(device)) return '#';
  return after.room_on(device) > Bytes{} ? '+' : 'x';
}

}  // namespace

std::string machine_picture(const FreeResources& before, const FreeResources& after,
                            const std::string& pool) {
  const topology::Topology& topology = after.topology;
  const std::vector<std::string> cores = core_marks(before, after, pool);
  std::vector<std::string> devices(topology.nodes.size());
  for (const Device& device : topology.devices) {
    devices[*topology.index_of(placement::zone_of(topology, device))] +=
        device_mark(before, after, device);
  }
  const placement::PerNode allocatable = after.emptied().memory();
  const placement::PerNode free = after.memory();

  Rows rows{{"NODE", "CORES", "CPUS", "MEMORY LEFT", topology.devices.empty() ? "" : "DEVICES"}};
  std::string marks;
  for (size_t i = 0; i < topology.nodes.size(); ++i) {
    const topology::Node& node = topology.nodes[i];
    rows.push_back({concat(node.id), cores[i], topology.cpus_of({node.id}).list(),
                    concat(Bytes{free[i]}, " of ", Bytes{allocatable[i]},
                           node.tier == topology::Tier::ordinary
                               ? ""
                               : concat(" (", placement::tier_name(node.tier), ')')),
                    devices[i]});
    marks += cores[i] + devices[i];
  }
  std::vector<std::string> legend;
  for (const auto& [mark, meaning] : kLegend) {
    if (std::ranges::count(marks, mark) > 0) legend.push_back(concat(mark, ' ', meaning));
  }
  return concat(table(rows), '(', join(legend, "   "), ")\n");
}

}  // namespace pinfold::status
