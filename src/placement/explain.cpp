#include "placement/explain.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "placement/place.h"
#include "placement/request_check.h"

namespace pinfold::placement {
namespace {

using topology::Topology;

std::string nodes_text(const NodeSet& nodes) {
  return concat(nodes.size() == 1 ? "node " : "nodes ", nodes);
}

std::string split_text(const BytesByNode& amounts) {
  std::vector<std::string> parts;
  for (const auto& [node, amount] : amounts) parts.push_back(concat(amount, " on node ", node));
  return join(parts, " + ");
}

std::string why_these_nodes(const FreeResources& before, const Request& request,
                            const Footprint& used) {
  if (is_decided(request)) {
    return "The scheduler's choice is kept as given. The rest is placed near it.";
  }
  if (request.policy.value_or(before.site.policy) == Policy::none) {
    return "With the policy 'none', the cores are chosen first. The rest is placed near them.";
  }
  if (used.nodes.size() == 1) return concat("The whole request fits on node ", used.nodes, '.');
  const auto ideal = place(before.topology, before.site, {}, request);
  const size_t fewest = ideal ? footprint(before.topology, *ideal).nodes.size() : SIZE_MAX;
  return concat("It needs ", used.nodes.size(), " nodes",
                fewest < used.nodes.size() ? concat(" (", fewest, " on an empty machine)") : "",
                ". Nodes ", used.nodes,
                " are the closest that were found, with a NUMA distance of at most ", used.farthest,
                '.');
}

std::string why_these_cores(const FreeResources& before, const Request& request,
                            const Grant& grant) {
  std::set<unsigned> caches;
  std::set<unsigned> kinds;
  bool hybrid = false;
  for (const topology::Core& core : before.topology.cores) {
    hybrid = hybrid || core.kind > 0;
    if (!core.cpus.intersects(grant.cpus)) continue;
    caches.insert(core.cache);
    kinds.insert(core.kind);
  }
  const bool packs = request.strategy.value_or(before.site.strategy) == Strategy::pack;
  return concat("Its cores use ", counted(caches.size(), "last-level cache"),
                !hybrid ? ""
                : kinds.size() == 1
                    ? " and are of one kind"
                    : " and are of several kinds, because no single kind had enough",
                packs ? ". Of equally good places, the strategy 'pack' takes the fullest."
                      : ". Of equally good places, the strategy 'spread' takes the emptiest.");
}

}  // namespace

Footprint footprint(const Topology& topology, const Grant& grant) {
  Footprint used;
  if (!grant.floats)
    used.nodes = topology.nodes_of(grant.cpus) | (grant.mems - topology.gpu_nodes());
  for (const auto& [page, by_node] : grant.huge_pages) {
    for (const auto& [node, amount] : by_node) used.nodes.insert(node);
  }
  for (const NodeId id : used.nodes.ids()) {
    used.uses_slow_memory |= topology.nodes[*topology.index_of(id)].tier == topology::Tier::slow;
  }
  for (const std::string& id : grant.devices) {
    const NodeSet& near = topology.find_device(id)->nodes;
    if (!near.empty() && !near.intersects(used.nodes)) used.nodes.insert(near.ids().front());
  }
  const std::vector<NodeId> ids = used.nodes.ids();
  for (const NodeId from : ids) {
    for (const NodeId to : ids)
      used.farthest = std::max(used.farthest, topology.distance(from, to));
  }
  return used;
}

std::string describe(const Grant& grant) {
  std::vector<std::string> parts{concat(grant.job_class, " CPUs ", grant.cpus)};
  if (!grant.whole_nodes.empty()) parts.push_back("all of " + nodes_text(grant.whole_nodes));
  if (!grant.memory_by_node.empty()) {
    parts.push_back("memory " + split_text(grant.memory_by_node));
  } else {
    parts.push_back(concat("memory ", grant.memory ? concat("up to ", *grant.memory, ' ') : "",
                           "on ", nodes_text(grant.mems)));
  }
  for (const auto& [page, by_node] : grant.huge_pages) {
    parts.push_back(concat(page, " pages ", split_text(by_node)));
  }
  if (grant.gpu_memory) {
    parts.push_back(concat(*grant.gpu_memory, " of ", grant.devices.front()));
  } else if (!grant.devices.empty()) {
    parts.push_back("devices " + join(grant.devices, " "));
  }
  return join(parts, ", ");
}

std::vector<std::string> explain(const FreeResources& before, const Request& request,
                                 const Grant& grant) {
  std::vector<std::string> reasons;
  const Footprint used = footprint(before.topology, grant);
  if (grant.floats) {
    reasons.emplace_back("It asks for no CPUs of its own, so it shares CPUs with other jobs.");
  } else {
    reasons.push_back(why_these_nodes(before, request, used));
  }
  if (request.cores > 0 || request.threads > 0) {
    reasons.push_back(why_these_cores(before, request, grant));
  }
  const CpuSet isolated = grant.cpus & withheld_cpus(before.topology, before.site);
  if (!isolated.empty()) {
    reasons.push_back(
        concat("CPUs ", isolated, " are isolated, so it must bind its own processes."));
  }
  const CpuSet taken =
      grant.cpus - isolated - before.unowned(grant.cpus - before.site.reserved_cpus);
  if (!taken.empty() && grant.job_class != JobClass::reclaimed) {
    reasons.push_back(concat("It overlaps CPUs ", taken, ", which are reserved or dedicated."));
  }
  if (used.uses_slow_memory && !is_decided(request)) {
    reasons.emplace_back(
        "It uses slow memory, because the policy could not be met with ordinary memory.");
  }
  if (const NodeSet cards = grant.mems & before.topology.gpu_nodes(); !cards.empty()) {
    reasons.push_back(concat("It may also use the GPU memory of ", nodes_text(cards), '.'));
  }
  if (grant.gpu_memory && request.device_ids.empty()) {
    reasons.emplace_back(
        before.bookings.device_shares.contains(grant.devices.front())
            ? "It gets a GPU that is already shared, so that whole GPUs stay free."
            : "No shared GPU there had enough memory left, so it gets part of a free one.");
  } else if (grant.devices.size() > 1 && request.device_ids.empty()) {
    reasons.emplace_back("It gets the free devices that are closest to each other on the PCI bus.");
  }
  return reasons;
}

}  // namespace pinfold::placement
