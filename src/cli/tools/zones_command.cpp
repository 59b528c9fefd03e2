#include "base/json.h"
#include "cli/commands.h"
#include "cli/tools/machine_option.h"
#include "placement/zones.h"
#include "proc/host.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

constexpr int kExitLost = 1;

std::string zones_text(const placement::Zones& zones) {
  Rows amounts{{"NODE", "RESOURCE", "CAPACITY", "ALLOCATABLE", "AVAILABLE"}};
  Rows distances{{"DISTANCE"}};
  for (const placement::Zone& zone : zones.zones) {
    for (const auto& [name, capacity, allocatable, available] : zone.resources) {
      if (capacity == 0 && name != placement::kMemoryResource) continue;
      std::string note;
      if (name == placement::kCpuResource && available > 0) note = "CPUs " + zone.free_cpus->list();
      if (name == placement::kMemoryResource && zone.tier != topology::Tier::ordinary) {
        note = placement::tier_name(zone.tier);
      }
      amounts.push_back({concat(zone.node), name, placement::format_amount(name, capacity),
                         placement::format_amount(name, allocatable),
                         placement::format_amount(name, available), note});
    }
    distances.front().push_back(concat(zone.node));
    distances.push_back({concat(zone.node)});
    for (const auto& [node, cost] : zone.costs) distances.back().push_back(concat(cost));
  }
  return concat(table(amounts), '\n', table(distances));
}

}  // namespace

Result<int> zones_command(Arguments arguments) {
  Parser parser({"zones [OPTION]...",
                 "Shows what each NUMA node has, what jobs may have of that, and what is left.",
                 {"pinfold zones", "pinfold zones --json >before.json",
                  "pinfold zones --since before.json"}});
  bool json = false;
  std::optional<placement::Zones> earlier;
  MachineOption machine(parser);
  parser.flag("json", "print JSON, in the shape of Kubernetes' NodeResourceTopology", json);
  parser.option("since", "FILE", "say what was lost since this --json output; if anything, exit 1",
                earlier, placement::read_zones);
  const Config config = TRY(parser.parse(arguments)).config;

  const job::HostResources resources = TRY(machine.resources(config));
  placement::Zones zones =
      placement::zones_of(resources.topology, resources.site, resources.bookings);
  if (machine.is_this_host()) zones.host = proc::host_name();
  std::vector<std::string> lost;
  if (earlier) lost = placement::losses(*earlier, zones);

  if (json) {
    Json document = zones;
    if (earlier) document["lost"] = lost;
    TRY(print(dump(document) + '\n'));
  } else {
    std::string text = zones_text(zones);
    for (const auto& [node, size] : resources.unowned) {
      text += concat("\nNode ", node, " has ", size,
                     " of shared memory that belongs to no job, and "
                     "is not available.\n'pinfold doctor memory' names it.\n");
    }
    if (earlier) {
      text += lost.empty() ? "\nNothing was lost.\n" : "\nLost:\n  " + join(lost, "\n  ") + '\n';
    }
    TRY(print(text));
  }
  return lost.empty() ? 0 : kExitLost;
}

}  // namespace pinfold::cli
