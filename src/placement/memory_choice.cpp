#include "placement/memory_choice.h"

#include <algorithm>
#include <tuple>

#include "placement/refusal.h"

namespace pinfold::placement {
namespace {

using topology::Topology;

// Where a job's memory should go.
class Affinity {
 public:
  Affinity(const Topology& topology, const Members& nodes, const CpuSet& cpus)
      : topology_(topology), cores_(topology.nodes.size()), order_(nodes) {
    for (const topology::Core& core : topology.cores) {
      if (core.cpus.intersects(cpus)) ++cores_[*topology.index_of(core.node)];
    }
    PerNode remoteness(topology.nodes.size());
    for (size_t home = 0; home < cores_.size(); ++home) {
      if (cores_[home] == 0) continue;
      homes_.insert(topology.nodes[home].id);
      for (const size_t node : nodes) {
        remoteness[node] += cores_[home] * topology.nodes[home].distances[node];
      }
    }
    std::ranges::sort(order_, {}, [&](size_t node) {
      return std::tuple(topology.nodes[node].tier, cores_[node] == 0, remoteness[node], node);
    });
  }

  // The nodes of the job's cores.
  [[nodiscard]] const NodeSet& homes() const { return homes_; }

  // Each node first gives its part by the job's cores there. What one cannot give falls to the
  // others, the nearest first.
  [[nodiscard]] BytesByNode split(const Demand& demand, Bytes unit) const {
    PerNode parts(cores_.size());
    uint64_t left = demand.need;
    if (const uint64_t all_cores = total(cores_); all_cores > 0) {
      for (const size_t node : order_) {
        const uint64_t fair = __uint128_t{demand.need} * cores_[node] / all_cores;
        left -= parts[node] = std::min(fair, demand.supply[node]);
      }
    }
    BytesByNode amounts;
    for (const size_t node : order_) {
      const uint64_t more = std::min(left, demand.supply[node] - parts[node]);
      left -= more;
      const Bytes amount{(parts[node] + more) * unit.count};
      if (amount > Bytes{}) amounts[topology_.nodes[node].id] = amount;
    }
    return amounts;
  }

 private:
  const Topology& topology_;
  PerNode cores_;
  Members order_;
  NodeSet homes_;
};

}  // namespace

NodeId nearest_memory(const Topology& topology, NodeId node, const NodeSet& among) {
  if (among.contains(node)) return node;
  const std::vector<NodeId> ids = among.ids();
  return *std::ranges::min_element(ids, {}, [&](NodeId id) {
    return std::pair(topology.nodes[*topology.index_of(id)].tier, topology.distance(node, id));
  });
}

MemoryChoice::MemoryChoice(const FreeResources& available, const Request& request, bool floats)
    : available_(available), request_(request), floats_(floats) {
  for (const auto& [page, amount] : request.huge_pages) {
    const uint64_t pages = amount.count / page.count + (amount.count % page.count == 0 ? 0 : 1);
    if (pages > 0) huge_pages_[page] = {pages, within_given_nodes(available.huge_pages(page))};
  }
  if (!request.memory || !request.memory_by_node.empty()) return;
  memory_ = {request.memory->count, within_given_nodes(available.memory())};
  const bool decided = request.memory_is_decided || request.cpus || request.mems;
  if (decided && total(memory_.supply) < memory_.need) {
    // The master has overcommitted. The job still needs nodes that are large enough for it.
    memory_.supply = within_given_nodes(available.emptied().memory());
    memory_.need = std::min(memory_.need, total(memory_.supply));
  }
}

PerNode MemoryChoice::within_given_nodes(PerNode amounts) const {
  for (size_t i = 0; request_.mems && i < amounts.size(); ++i) {
    if (!request_.mems->contains(available_.topology.nodes[i].id)) amounts[i] = 0;
  }
  return amounts;
}

Status MemoryChoice::check() const {
  if (const Bytes free{total(memory_.supply)}; free.count < memory_.need) {
    const Bytes asked{memory_.need};
    if (to_string(asked) != to_string(free)) {
      return shortage("memory", to_string(asked), to_string(free));
    }
    return shortage("memory", counted(asked.count, "byte"), counted(free.count, "byte"));
  }
  for (const auto& [page, demand] : huge_pages_) {
    if (const uint64_t free = total(demand.supply); free < demand.need) {
      return shortage(concat("huge pages of ", page), concat(demand.need), concat(free));
    }
  }
  return {};
}

std::vector<std::string> MemoryChoice::free_on(size_t node) const {
  std::vector<std::string> parts;
  for (const auto& [page, demand] : huge_pages_) {
    parts.push_back(concat(counted(demand.supply[node], "huge page"), " of ", page));
  }
  return parts;
}

void MemoryChoice::add_demands(std::vector<Demand>& demands) const {
  if (!floats_ && memory_.need > 0) demands.push_back(memory_);
  for (const auto& [page, demand] : huge_pages_) demands.push_back(demand);
}

// Each home itself, or for one without memory the nearest that no other job owns.
NodeSet MemoryChoice::local_nodes(const NodeSet& homes) const {
  const NodeSet usable = available_.topology.memory_nodes() - available_.topology.gpu_nodes() -
                         available_.site.closed_nodes;
  NodeSet local = homes & usable;
  if (local == homes) return local;
  NodeSet others = available_.open_nodes();
  if (others.empty()) others = usable;
  if (others.empty()) return homes;  // no node's size is known
  for (const NodeId home : (homes - usable).ids()) {
    local.insert(nearest_memory(available_.topology, home, others));
  }
  return local;
}

void MemoryChoice::take(const Members& nodes, Grant& grant) const {
  grant.memory = request_.memory;
  if (floats_ && huge_pages_.empty()) return;
  const Affinity affinity(available_.topology, nodes, floats_ ? CpuSet() : grant.cpus);
  for (const auto& [page, demand] : huge_pages_) {
    grant.huge_pages[page] = affinity.split(demand, page);
  }
  if (floats_) return;

  BytesByNode by_node = request_.memory_by_node;
  if (memory_.need > 0) by_node = affinity.split(memory_, Bytes{1});
  Bytes sum;
  grant.mems = request_.mems ? *request_.mems : local_nodes(affinity.homes());
  for (const auto& [node, amount] : by_node) {
    grant.mems.insert(node);
    sum += amount;
  }
  for (const auto& [page, pages_by_node] : grant.huge_pages) {
    for (const auto& [node, amount] : pages_by_node) grant.mems.insert(node);
  }

  if (!request_.memory_by_node.empty()) {
    grant.memory = request_.memory.value_or(sum);
  } else if (grant.job_class != JobClass::dedicated) {
    return;
  } else if (request_.memory > sum) {
    // A master's limit that passes all there is.
    by_node[grant.mems.ids().front()] += *request_.memory - sum;
  }
  grant.memory_by_node = std::move(by_node);
}

}  // namespace pinfold::placement
