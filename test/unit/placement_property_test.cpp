// Placement on random machines.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdlib>
#include <numeric>
#include <set>

#include "placement/place.h"
#include "placement/request_check.h"
#include "placement/zones.h"
#include "test/unit/model_machine.h"
#include "test/unit/property.h"

namespace pinfold::placement {
namespace {

using topology::Core;
using topology::Node;
using topology::Topology;

constexpr Bytes kPage = gib(1);

bool one_in(unsigned odds) {
  return between(1, odds) == odds;
}

// Ids have gaps; nodes lack memory or CPUs; caches span nodes; GPUs are near 0, 1 or 2 nodes.
Topology any_machine(unsigned nodes, unsigned most_cores) {
  Topology machine;
  const bool hybrid = one_in(4);
  unsigned cpu = 0;
  unsigned cache = 0;
  unsigned package = 0;
  for (unsigned i = 0, id = between(0, 2); i < nodes; ++i, id += between(1, 3)) {
    const unsigned cores = between(i == 0 ? 1 : 0, most_cores);
    Node node{.id = id, .memory = gib(between(i == 0 ? 1 : 0, 6))};
    if (node.memory > kPage && one_in(3)) node.huge_pages[kPage] = kPage;
    if (cores == 0 && one_in(2)) node.tier = topology::Tier::slow;
    for (unsigned to = 0; to < nodes; ++to) {
      node.distances.push_back(to == i ? 10 : nodes > 8 ? model_distance(i, to) : between(20, 22));
    }
    machine.nodes.push_back(node);
    package += between(0, 1);
    for (unsigned core = 0; core < cores; ++core, ++cpu) {
      cache += between(0, 1);
      machine.cores.push_back({one_in(2) ? CpuSet{cpu, cpu + 500} : CpuSet{cpu}, id, package, cache,
                               hybrid ? between(0, 1) : 0});
    }
  }
  for (unsigned gpu = between(0, 4); gpu > 0; --gpu) {
    Device card{.id = concat('g', gpu), .memory = gib(4), .bridges = {concat(between(0, 1))}};
    for (unsigned near = between(0, 2); near > 0; --near) {
      card.nodes.insert(machine.nodes[between(0, nodes - 1)].id);
    }
    machine.devices.push_back(card);
  }
  return machine;
}

Request any_amounts(unsigned most_cores) {
  Request request{.policy = Policy(between(1, 3)),
                  .strategy = Strategy(between(0, 1)),
                  .cores = between(1, most_cores)};
  if (one_in(2)) request.memory = gib(between(1, 2 * most_cores));
  if (one_in(6)) request.huge_pages[kPage] = gib(between(1, 2));
  if (one_in(4)) request.devices[kGpuKind] = between(1, 2);
  return request;
}

Request any_request(const Topology& machine, unsigned most_cores) {
  Request request = any_amounts(most_cores);
  request.policy = Policy(between(0, 3));
  if (one_in(6)) request.pool = "io";
  if (request.devices.empty() && one_in(6)) request.gpu_memory = gib(between(1, 3));
  const unsigned way = between(0, 7);
  if (way <= 2) return request;
  const unsigned amount = std::exchange(request.cores, 0);
  if (way == 3) request.threads = amount;
  if (way == 4) request.whole_nodes = between(1, 2);
  if (way == 5) request.cpus = machine.cores[between(0, machine.cores.size() - 1)].cpus;
  if (way == 6) request.job_class = JobClass::reclaimed;
  return request;
}

uint64_t at(const BytesByNode& amounts, NodeId node) {
  return amounts.contains(node) ? amounts.at(node).count : 0;
}
uint64_t huge_at(const HugePages& pages, NodeId node) {
  return pages.contains(kPage) ? at(pages.at(kPage), node) : 0;
}
uint64_t huge_size(const Node& node) {
  return node.huge_pages.empty() ? 0 : kPage.count;
}

void assert_as_asked(const Topology& machine, const Request& request, const Grant& grant) {
  RC_ASSERT(!grant.cpus.empty() && machine.cpus().contains(grant.cpus));
  RC_ASSERT(!grant.mems.empty() && machine.memory_nodes().contains(grant.mems));
  unsigned whole_cores = 0;
  for (const Core& core : machine.cores) {
    whole_cores += grant.cpus.contains(core.cpus) ? 1 : 0;
    RC_ASSERT(request.cores == 0 || grant.cpus.contains(core.cpus) ||
              !grant.cpus.intersects(core.cpus));
  }
  RC_ASSERT(request.cores == 0 || whole_cores == request.cores);
  RC_ASSERT(request.threads == 0 || grant.cpus.size() == request.threads);
  RC_ASSERT(grant.whole_nodes.size() == request.whole_nodes);
  uint64_t memory = 0;
  uint64_t huge = 0;
  for (const NodeId node : grant.mems.ids()) memory += at(grant.memory_by_node, node);
  for (const NodeId node : grant.mems.ids()) huge += huge_at(grant.huge_pages, node);
  RC_ASSERT(memory == (grant.floats ? 0 : request.memory.value_or(Bytes{}).count));
  RC_ASSERT(huge == (request.huge_pages.empty() ? 0 : request.huge_pages.at(kPage).count));
  const size_t devices = request.devices.empty() ? 0 : request.devices.at(kGpuKind);
  RC_ASSERT(std::set(grant.devices.begin(), grant.devices.end()).size() ==
            (request.gpu_memory ? 1 : devices));
}

// Judges by the live grants themselves, and not by their sum in Bookings.
void assert_nothing_twice(const Topology& machine, const Site& site, const std::vector<Grant>& live,
                          const Grant& grant, bool decided) {
  const bool owns = !grant.floats && !decided;
  RC_ASSERT(decided || !grant.cpus.intersects(site.reserved_cpus));
  RC_ASSERT(!owns || site.pools.at("io").intersects(grant.cpus) == !grant.pool.empty());
  for (const Grant& other : live) {
    RC_ASSERT(!owns || other.floats || !grant.cpus.intersects(other.cpus));
    RC_ASSERT(!owns || !grant.mems.intersects(other.whole_nodes));
    RC_ASSERT(other.floats || !grant.whole_nodes.intersects(other.mems));
  }
  for (const Node& node : machine.nodes) {
    uint64_t memory = at(grant.memory_by_node, node.id);
    uint64_t huge = huge_at(grant.huge_pages, node.id);
    const bool books_memory = memory > 0 && !decided;
    for (const Grant& other : live) memory += at(other.memory_by_node, node.id);
    for (const Grant& other : live) huge += huge_at(other.huge_pages, node.id);
    RC_ASSERT(!books_memory || memory <= node.memory.count - huge_size(node));
    RC_ASSERT(huge <= huge_size(node));
  }
  for (const std::string& id : grant.devices) {
    Bytes used = grant.gpu_memory.value_or(gib(4));
    for (const Grant& other : live) {
      if (std::ranges::count(other.devices, id) > 0) used += other.gpu_memory.value_or(gib(4));
    }
    RC_ASSERT(used.count <= gib(4).count);
  }
}

TEST(PlacementProperty, NothingIsGrantedTwiceOrLeaked) {
  check([] {
    const unsigned nodes = one_in(5) ? between(11, 24) : between(1, 4);
    const Topology machine = any_machine(nodes, 4);
    const Site site{.reserved_cpus = one_in(3) ? CpuSet{0} : CpuSet(), .pools = {{"io", {2, 502}}}};
    Bookings bookings;
    std::vector<Grant> live;
    for (unsigned steps = between(1, 25); steps > 0; --steps) {
      if (!live.empty() && one_in(3)) {
        std::swap(live[between(0, live.size() - 1)], live.back());
        bookings.subtract(live.back());
        live.pop_back();
        continue;
      }
      const Request request = any_request(machine, nodes + 1);
      const Result<Grant> grant = place(machine, site, bookings, request);
      if (!grant) {
        RC_ASSERT(grant.error().kind ==
                  (place(machine, site, {}, request) ? ErrorKind::no_room : ErrorKind::too_large));
        continue;
      }
      assert_as_asked(machine, request, *grant);
      assert_nothing_twice(machine, site, live, *grant, is_decided(request));
      bookings.add(live.emplace_back(*grant));
      if (!grant->floats && !is_decided(request) && bookings.shared_jobs.contains(grant->pool)) {
        const PoolBinding shared =
            pool_binding(machine, site, bookings, JobClass::shared, grant->pool);
        RC_ASSERT(!shared.cpus.intersects(bookings.dedicated_cpus.any()));
      }
    }
    for (const Grant& grant : live) bookings.subtract(grant);
    RC_ASSERT(bookings == Bookings());
  });
}

// Tries every set of nodes with every set of cores. Sets are bit masks over the machine's vectors.
class BruteForce {
 public:
  // Slow memory, nodes, distance, pairs across packages, mixed kinds, caches, kind, cores left.
  using Cost = std::array<long, 8>;

  BruteForce(const Topology& machine, const Bookings& bookings, const Request& request)
      : machine_(machine), bookings_(bookings), request_(request) {
    const CpuSet taken = bookings.dedicated_cpus.any();
    for (size_t i = 0; i < machine.cores.size(); ++i) {
      if (!taken.intersects(machine.cores[i].cpus)) free_ |= 1U << i;
    }
  }

  [[nodiscard]] std::optional<Cost> best(long most_nodes, bool mind_tiers = true) const {
    std::optional<Cost> best;
    for (unsigned nodes = 1; nodes < 1U << machine_.nodes.size(); ++nodes) {
      if (std::popcount(nodes) > most_nodes || !holds_the_rest(nodes)) continue;
      const unsigned offered = cores_on(nodes) & free_;
      for (unsigned cores = offered; cores != 0; cores = (cores - 1) & offered) {
        if (std::cmp_not_equal(std::popcount(cores), request_.cores)) continue;
        Cost candidate = cost(nodes, cores);
        if (!mind_tiers) candidate[0] = 0;
        if (!best || candidate < *best) best = candidate;
      }
    }
    return best;
  }

  // Over the sets of nodes that hold all of the grant, since a GPU can be near several.
  [[nodiscard]] Cost cost_of(const Grant& grant) const {
    unsigned cores = 0;
    for (size_t i = 0; i < machine_.cores.size(); ++i) {
      if (grant.cpus.intersects(machine_.cores[i].cpus)) cores |= 1U << i;
    }
    Cost least{LONG_MAX};
    for (unsigned nodes = 1; nodes < 1U << machine_.nodes.size(); ++nodes) {
      bool holds = (cores & ~cores_on(nodes)) == 0;
      const NodeSet inside = ids(nodes);
      for (const NodeId outside : (machine_.node_ids() - inside).ids()) {
        holds =
            holds && at(grant.memory_by_node, outside) + huge_at(grant.huge_pages, outside) == 0;
      }
      for (const std::string& id : grant.devices) {
        const NodeSet& near = machine_.find_device(id)->nodes;
        holds = holds && (near.empty() || near.intersects(inside));
      }
      if (holds) least = std::min(least, cost(nodes, cores));
    }
    return least;
  }

 private:
  [[nodiscard]] NodeSet ids(unsigned nodes) const {
    NodeSet set;
    for (; nodes != 0; nodes &= nodes - 1) set.insert(machine_.nodes[std::countr_zero(nodes)].id);
    return set;
  }
  [[nodiscard]] unsigned cores_on(unsigned nodes) const {
    const NodeSet inside = ids(nodes);
    unsigned cores = 0;
    for (size_t i = 0; i < machine_.cores.size(); ++i) {
      if (inside.contains(machine_.cores[i].node)) cores |= 1U << i;
    }
    return cores;
  }

  [[nodiscard]] bool holds_the_rest(unsigned nodes) const {
    const NodeSet inside = ids(nodes);
    uint64_t memory = 0;
    uint64_t huge = 0;
    unsigned gpus = 0;
    for (const Node& node : machine_.nodes) {
      if (!inside.contains(node.id)) continue;
      memory += node.memory.count - huge_size(node) - at(bookings_.memory, node.id);
      huge += huge_size(node) - huge_at(bookings_.huge_pages, node.id);
    }
    for (const Device& card : machine_.devices) {
      const bool near = card.nodes.empty() || card.nodes.intersects(inside);
      gpus += near && !bookings_.whole_devices.contains(card.id) ? 1 : 0;
    }
    return memory >= request_.memory.value_or(Bytes{}).count &&
           (request_.huge_pages.empty() || huge >= request_.huge_pages.at(kPage).count) &&
           (request_.devices.empty() || gpus >= request_.devices.at(kGpuKind));
  }

  [[nodiscard]] long package_of(NodeId node) const {
    const auto core = std::ranges::find(machine_.cores, node, &Core::node);
    return core == machine_.cores.end() ? -1 : long{core->package};
  }
  [[nodiscard]] long way_to_memory(NodeId from) const {
    std::set<std::pair<topology::Tier, long>> ways;
    for (const Node& node : machine_.nodes) {
      if (node.memory == Bytes{}) continue;
      if (node.id == from) return 0;
      ways.emplace(node.tier, machine_.distance(from, node.id));
    }
    return ways.begin()->second;
  }

  [[nodiscard]] Cost cost(unsigned nodes, unsigned cores) const {
    Cost cost{0, std::popcount(nodes)};
    const std::vector<NodeId> inside = ids(nodes).ids();
    for (const NodeId from : inside) {
      if (machine_.nodes[*machine_.index_of(from)].tier == topology::Tier::slow) cost[0] = 1;
      for (const NodeId to : inside) {
        cost[2] += from == to ? way_to_memory(from) : machine_.distance(from, to);
        cost[3] += package_of(from) == package_of(to) ? 0 : 1;
      }
    }
    // Spread evens a job out over its nodes, whatever their caches.
    const bool packs = request_.strategy == Strategy::pack;
    if (!packs && inside.size() > 1) return cost;
    std::set<unsigned> caches;
    std::set<unsigned> kinds;
    for (; cores != 0; cores &= cores - 1) {
      caches.insert(machine_.cores[std::countr_zero(cores)].cache);
      kinds.insert(machine_.cores[std::countr_zero(cores)].kind);
    }
    cost[4] = kinds.size() > 1 ? 1 : 0;
    cost[5] = static_cast<long>(caches.size());
    cost[6] = *kinds.begin();
    // The devices' own fragmentation goes before that of the cores.
    if (request_.devices.empty())
      cost[7] = std::popcount(cores_on(nodes) & free_) * (packs ? 1 : -1);
    return cost;
  }

  const Topology& machine_;
  const Bookings& bookings_;
  const Request& request_;
  unsigned free_ = 0;
};

TEST(PlacementProperty, EqualsBruteForceOnSmallMachines) {
  check([] {
    const unsigned nodes = between(1, 6);
    const Topology machine = any_machine(nodes, 12 / std::max(nodes, 2U));
    Bookings bookings;
    for (unsigned jobs = between(1, 5); jobs > 0; --jobs) {
      const Request request = any_amounts(4);
      long most_nodes = request.policy == Policy::single_numa_node ? 1 : nodes;
      if (request.policy == Policy::restricted) {
        const auto ideal = BruteForce(machine, Bookings(), request).best(nodes, false);
        most_nodes = ideal ? (*ideal)[1] : 0;
      }
      const BruteForce brute_force(machine, bookings, request);
      const auto optimum = brute_force.best(most_nodes);
      const Result<Grant> grant = place(machine, {}, bookings, request);
      RC_ASSERT(static_cast<bool>(grant) == optimum.has_value());
      if (!grant) continue;
      RC_ASSERT(brute_force.cost_of(*grant) == *optimum);
      bookings.add(*grant);
    }
  });
}

TEST(PlacementProperty, LargeMachinesGiveCoresOnTheFewestNodes) {
  check([] {
    const Topology machine = any_machine(between(11, 40), 6);
    const Request request{.cores = between(1, machine.cores.size())};
    std::vector<uint64_t> sizes;
    for (const Zone& zone : zones_of(machine, {}, {}).zones) {
      sizes.push_back(zone.resource(kCoresResource).available);
    }
    std::ranges::sort(sizes, std::greater());
    std::partial_sum(sizes.begin(), sizes.end(), sizes.begin());
    const size_t fewest = std::ranges::lower_bound(sizes, request.cores) - sizes.begin() + 1;
    const Result<Grant> grant = place(machine, {}, {}, request);
    RC_ASSERT(static_cast<bool>(grant));
    RC_ASSERT(machine.nodes_of(grant->cpus).size() == fewest);
  });
}

}  // namespace
}  // namespace pinfold::placement
