#include "placement/request_check.h"

#include <algorithm>
#include <cerrno>
#include <set>

#include "base/text.h"
#include "device/inventory.h"

namespace pinfold::placement {
namespace {

using topology::Topology;

Error invalid(std::string cause, std::string remedy) {
  return {std::move(cause), std::move(remedy), EINVAL};
}

Status check_class(const Request& request) {
  const bool amounts[] = {request.cores > 0, request.threads > 0, request.whole_nodes > 0};
  const auto ways = std::ranges::count(amounts, true);
  if (ways + (request.cpus ? 1 : 0) > 1) {
    return invalid("CPUs are asked for in more than one way",
                   "give one of --cores, --threads, --whole-nodes and --cpus");
  }
  if (ways > 0 && request.job_class.value_or(JobClass::dedicated) != JobClass::dedicated) {
    return invalid(concat("a ", *request.job_class, " job cannot have cores of its own"),
                   "leave out the count, or pin the job with --cpus");
  }
  if (!floats(request)) return {};
  if (request.job_class == JobClass::dedicated) {
    return invalid("a dedicated job needs CPUs", "add --cores, --threads, --whole-nodes or --cpus");
  }
  if (request.mems || !request.memory_by_node.empty()) {
    return invalid("a job without CPUs of its own cannot be bound to NUMA nodes",
                   "add --cores or --cpus");
  }
  return {};
}

Status check_pool(const Site& site, const std::string& pool) {
  if (pool.empty() || site.pools.contains(pool)) return {};
  std::vector<std::string> names;
  for (const auto& [name, cpus] : site.pools) names.push_back(name);
  return invalid(concat("there is no pool ", quote(pool)),
                 names.empty() ? "the configuration names none" : "use " + join(names, " or "));
}

Status check_cpus(const Topology& topology, const CpuSet& cpus) {
  const CpuSet online = topology.cpus();
  if (!cpus.empty() && online.contains(cpus)) return {};
  return invalid(cpus.empty() ? "the CPU list is empty"
                              : concat("CPUs ", cpus - online, " are offline or do not exist"),
                 concat("choose from CPUs ", online));
}

Status check_memory(const Topology& topology, const Site& site, const Request& request) {
  if (request.huge_pages.contains(Bytes{})) {
    return invalid("huge pages of 0 bytes are asked for", "give a page size such as 2M");
  }
  if (!request.mems && request.memory_by_node.empty()) return {};
  NodeSet named = request.mems.value_or(NodeSet());
  Bytes sum;
  for (const auto& [node, amount] : request.memory_by_node) {
    if (node > kMaxId || (request.mems && !request.mems->contains(node))) {
      return invalid(concat("memory is put on NUMA node ", node, ", which the job may not use"),
                     "make --mems and --mem-by-node agree");
    }
    named.insert(node);
    sum += amount;
  }
  const NodeSet usable = topology.memory_nodes() - site.closed_nodes;
  if (named.empty() || !usable.contains(named)) {
    return invalid(named.empty() ? "the NUMA node list is empty"
                                 : concat("NUMA nodes ", named - usable,
                                          " do not exist or have no memory for jobs"),
                   concat("choose from nodes ", usable));
  }
  for (const auto& [node, amount] : request.memory_by_node) {
    const Bytes size = topology.nodes[*topology.index_of(node)].memory;
    if (amount > size) {
      return invalid(concat(amount, " is put on NUMA node ", node, ", which has ", size, " in all"),
                     "see 'pinfold zones'");
    }
  }
  if (request.memory && sum > *request.memory) {
    return invalid(
        concat("the memory by node, ", sum, ", is more than the limit of ", *request.memory),
        "make --mem and --mem-by-node agree");
  }
  return {};
}

Status check_devices(const Topology& topology, const Request& request) {
  const Error mixed = invalid("a share of a GPU cannot go with other devices",
                              "ask for --gpu-mem alone, or for whole devices");
  std::set<std::string_view> seen;
  for (const std::string& id : request.device_ids) {
    const Device* device = topology.find_device(id);
    if (device == nullptr || !seen.insert(id).second) {
      return invalid(concat("device ", quote(id), " does not exist, or is named twice"),
                     "see 'pinfold zones'");
    }
    if (device->kind == device::kUnavailableKind) {
      return invalid(concat("device ", quote(id), " is unavailable: ", device->model),
                     "see 'pinfold doctor'");
    }
    if (request.gpu_memory && (device->kind != kGpuKind || seen.size() > 1)) return mixed;
  }
  if (request.devices.contains(device::kUnavailableKind)) {
    return invalid("unavailable devices cannot be granted", "ask for another kind");
  }
  if (!request.gpu_memory) return {};
  if (request.gpu_memory == Bytes{}) return invalid("the share of a GPU is empty", "give a size");
  for (const auto& [kind, count] : request.devices) {
    if (count > (kind == kGpuKind ? 1 : 0)) return mixed;
  }
  return {};
}

}  // namespace

bool floats(const Request& request) {
  return request.cores == 0 && request.threads == 0 && request.whole_nodes == 0 && !request.cpus;
}

bool is_decided(const Request& request) {
  return request.cpus || request.mems || !request.memory_by_node.empty() ||
         !request.device_ids.empty();
}

Status check_request(const Topology& topology, const Site& site, const Request& request) {
  TRY(check_class(request));
  TRY(check_pool(site, request.pool));
  if (request.cpus) TRY(check_cpus(topology, *request.cpus));
  TRY(check_memory(topology, site, request));
  return check_devices(topology, request);
}

}  // namespace pinfold::placement
