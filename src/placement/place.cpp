#include "placement/place.h"

#include <algorithm>

#include "placement/cpu_choice.h"
#include "placement/device_choice.h"
#include "placement/memory_choice.h"
#include "placement/refusal.h"
#include "placement/request_check.h"

namespace pinfold::placement {
namespace {

using topology::Topology;

// What each pair of nodes costs: the distance both ways. Between equal distances, as where the
// firmware gives none, nodes of one package win. A node alone costs the way to its memory.
std::vector<uint64_t> distance_matrix(const FreeResources& available) {
  constexpr uint64_t kStep = topology::kMaxNodes * topology::kMaxNodes;
  const auto& nodes = available.topology.nodes;
  std::vector<unsigned> packages(nodes.size(), kMaxId + 1);
  for (const topology::Core& core : available.topology.cores) {
    packages[*available.topology.index_of(core.node)] = core.package;
  }
  const NodeSet open = available.open_nodes();
  std::vector<uint64_t> matrix(nodes.size() * nodes.size());
  for (size_t a = 0; a < nodes.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      matrix[a * nodes.size() + b] = matrix[b * nodes.size() + a] =
          kStep * (uint64_t{nodes[a].distances[b]} + nodes[b].distances[a]) +
          (packages[a] == packages[b] ? 0 : 1);
    }
    const NodeId id = nodes[a].id;
    if (!open.empty() && !open.contains(id)) {
      matrix[a * nodes.size() + a] =
          kStep * available.topology.distance(id, nearest_memory(available.topology, id, open));
    }
  }
  return matrix;
}

Members indices(const Topology& topology, const NodeSet& ids) {
  Members nodes;
  for (const NodeId id : ids.ids()) {
    if (const auto node = topology.index_of(id)) nodes.push_back(*node);
  }
  return nodes;
}

// The nodes that a master's decision ties the job to.
NodeSet decided_nodes(const Topology& topology, const Request& request) {
  NodeSet ids = request.mems.value_or(NodeSet());
  if (request.cpus) ids |= topology.nodes_of(*request.cpus);
  for (const auto& [node, amount] : request.memory_by_node) ids.insert(node);
  for (const std::string& id : request.device_ids) {
    const NodeSet& near = topology.find_device(id)->nodes;
    if (near.size() == 1) ids |= near;
  }
  return ids;
}

// Where memory has brought in more nodes than the cores need: those that can give all the cores
// and are nearest to the rest.
NodeSet most_central(const Topology& topology, const Members& nodes, const Demand& cpus) {
  NodeSet central;
  uint64_t least = UINT64_MAX;
  for (const size_t node : nodes) {
    if (cpus.supply[node] < cpus.need) continue;
    uint64_t sum = 0;
    for (const size_t other : nodes) sum += topology.nodes[node].distances[other];
    if (sum < least) central = {};
    least = std::min(least, sum);
    if (sum == least) central.insert(topology.nodes[node].id);
  }
  return central;
}

// One request against one state of the machine.
class Attempt {
 public:
  Attempt(const FreeResources& available, const Request& request)
      : available_(available),
        request_(request),
        policy_(request.policy.value_or(available.site.policy)),
        cpus_(available, request),
        memory_(available, request, floats(request)),
        devices_(available, request) {
    if (is_decided(request)) policy_ = Policy::best_effort;
  }

  Result<Grant> run() const {
    TRY(check_amounts());
    Grant grant = blank_grant();
    if (policy_ == Policy::none && cpus_.demand().need > 0) {
      TRY(place_in_turn(grant));
    } else {
      TRY(place_together(grant));
    }
    // The driver takes a card's memory from its node as the job's own pages, within the cpuset.
    const Topology& topology = available_.topology;
    for (const std::string& id : grant.devices) {
      grant.mems |= topology.gpu_nodes(*topology.find_device(id)) - available_.site.closed_nodes;
    }
    return grant;
  }

  // Whether run() would succeed on a machine without jobs, where no other policy can refuse.
  Status fits_when_empty() const {
    TRY(check_amounts());
    if (policy_ == Policy::single_numa_node) TRY(choose(problem(Weigh::all, {})));
    return {};
  }

 private:
  enum class Weigh { cpus, others, all };

  Status check_amounts() const {
    const std::string& pool = request_.pool;
    if (floats(request_) && pool_cpus(available_.topology, available_.site, pool).empty()) {
      return refusal(concat(pool.empty() ? "the default pool" : "pool " + quote(pool),
                            " has no CPU that is online and not reserved"));
    }
    TRY(cpus_.check());
    TRY(memory_.check());
    return devices_.check();
  }

  [[nodiscard]] Grant blank_grant() const {
    const auto& [topology, site, bookings] = available_;
    Grant grant{.job_class = request_.job_class.value_or(floats(request_) ? JobClass::shared
                                                                          : JobClass::dedicated),
                .pool = request_.pool,
                .cpus = request_.cpus.value_or(CpuSet()),
                .floats = floats(request_),
                .swap = request_.swap,
                .pids = request_.pids};
    if (!grant.floats) return grant;
    PoolBinding binding = pool_binding(topology, site, bookings, grant.job_class, grant.pool);
    grant.cpus = std::move(binding.cpus);
    grant.mems = std::move(binding.mems);
    return grant;
  }

  Status place_together(Grant& grant) const {
    const Topology& topology = available_.topology;
    const Members nodes = TRY(choose(problem(Weigh::all, decided_nodes(topology, request_))));
    Members with_cpus =
        request_.cpus ? indices(topology, topology.nodes_of(grant.cpus)) : Members();
    for (const size_t node : nodes) {
      if (cpus_.demand().supply[node] > 0) with_cpus.push_back(node);
    }
    devices_.take(nodes, with_cpus, grant);
    NodeSet near;
    for (const std::string& id : grant.devices) near |= topology.find_device(id)->nodes;
    if (near.empty()) near = most_central(topology, nodes, cpus_.demand());
    TRY(cpus_.take(nodes, near, grant));
    memory_.take(nodes, grant);
    return {};
  }

  // The policy `none`: cores as if nothing else were asked for, and the rest around them.
  Status place_in_turn(Grant& grant) const {
    TRY(cpus_.take(TRY(choose(problem(Weigh::cpus, {}))), {}, grant));
    const NodeSet homes = available_.topology.nodes_of(grant.cpus);
    const Members nodes = TRY(choose(problem(Weigh::others, homes)));
    devices_.take(nodes, indices(available_.topology, homes), grant);
    memory_.take(nodes, grant);
    return {};
  }

  [[nodiscard]] NodeProblem problem(Weigh weigh, const NodeSet& fixed) const {
    NodeProblem problem{.nodes = available_.topology.nodes.size(),
                        .fixed = indices(available_.topology, fixed)};
    if (weigh != Weigh::others && cpus_.demand().need > 0) {
      problem.demands.push_back(cpus_.demand());
    }
    if (weigh != Weigh::cpus) {
      memory_.add_demands(problem.demands);
      devices_.add_demands(problem.demands);
    }
    if (problem.demands.empty()) return problem;
    problem.distances = distance_matrix(available_);
    problem.rank = [this, weigh](const Members& nodes) {
      const auto cpus = weigh == Weigh::others ? CpuChoice::Score() : cpus_.score(nodes);
      const auto devices = weigh == Weigh::cpus ? DeviceChoice::Score() : devices_.score(nodes);
      return Rank{cpus.mixes_kinds, cpus.caches,      cpus.kind,
                  devices.scatter,  devices.leftover, cpus.leftover};
    };
    return problem;
  }

  // The most nodes that the policy allows.
  [[nodiscard]] size_t node_limit() const {
    if (policy_ == Policy::single_numa_node) return 1;
    if (policy_ != Policy::restricted) return SIZE_MAX;
    const FreeResources empty = available_.emptied();
    NodeProblem ideal = Attempt(empty, request_).problem(Weigh::all, {});
    if (ideal.demands.empty()) return 1;  // devices that are near no node would do
    ideal.most = 0;
    return best_nodes(ideal).value_or(Members()).size();
  }

  // Slow memory comes in only where ordinary memory cannot do within the policy.
  Result<Members> choose(NodeProblem problem) const {
    if (problem.demands.empty()) return problem.fixed;
    for (size_t node = 0; node < problem.nodes; ++node) {
      if (available_.topology.nodes[node].tier == topology::Tier::slow)
        problem.barred.push_back(node);
    }
    const size_t limit = problem.most = node_limit();
    std::optional<Members> nodes = best_nodes(problem);
    if ((!nodes || nodes->size() > limit) && !problem.barred.empty()) {
      problem.barred.clear();
      nodes = best_nodes(problem);
    }
    // Each part has checked that the whole machine has enough of it, so there is a set.
    if (nodes->size() <= limit) return *nodes;
    return refusal(concat("policy ", policy_, " allows ", counted(limit, "NUMA node"),
                          " for this request, and it needs ", nodes->size(), ": ",
                          free_on(*nodes)));
  }

  [[nodiscard]] std::string free_on(const Members& nodes) const {
    constexpr size_t kMostShown = 8;
    const PerNode memory = available_.memory();
    std::vector<std::string> lines;
    for (const size_t node : nodes) {
      if (lines.size() == kMostShown) return join(lines, "; ") + "; ...";
      std::vector<std::string> parts = cpus_.free_on(node);
      parts.push_back(to_string(Bytes{memory[node]}));
      std::ranges::move(memory_.free_on(node), std::back_inserter(parts));
      std::ranges::move(devices_.free_on(node), std::back_inserter(parts));
      lines.push_back(
          concat("node ", available_.topology.nodes[node].id, " has ", join(parts, ", "), " free"));
    }
    return join(lines, "; ");
  }

  const FreeResources& available_;
  const Request& request_;
  Policy policy_;
  CpuChoice cpus_;
  MemoryChoice memory_;
  DeviceChoice devices_;
};

}  // namespace

Result<Grant> place(const Topology& topology, const Site& site, const Bookings& bookings,
                    const Request& request) {
  if (const Status checked = check_request(topology, site, request); !checked) {
    return checked.error().with_kind(ErrorKind::bad_request);
  }
  const FreeResources available{topology, site, bookings};
  Result<Grant> grant = Attempt(available, request).run();
  if (grant) return grant;

  const FreeResources empty = available.emptied();
  const Status ideal = Attempt(empty, request).fits_when_empty();
  if (ideal) return grant.error().with_remedy("wait for a job to end, or ask for less");
  std::string cause = grant.error().cause;
  if (cause != ideal.error().cause) cause += "; even with no other job, " + ideal.error().cause;
  if (const CpuSet isolated = withheld_cpus(topology, site); !isolated.empty() && !request.cpus) {
    cause += concat(" (CPUs ", isolated, " are isolated, and only jobs that name them get them)");
  }
  return make_error(ErrorKind::too_large, cause,
                    "this machine can never hold it, so change the request or the host");
}

}  // namespace pinfold::placement
