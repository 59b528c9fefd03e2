// The search for the best set of NUMA nodes: the fewest that together meet every demand, then the
// least distance between them, then the caller's rank, then the lowest ids.
//
// The problem is NP-hard, so the work is bounded. A greedy set is improved by swapping nodes, and
// then by branch and bound until a budget is spent. The answer is the optimum whenever at most
// kExactNodes nodes have something to offer, or one node is enough. It always meets the demands,
// and there is one whenever all nodes together would do.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "placement/free_resources.h"

namespace pinfold::placement {

inline constexpr size_t kExactNodes = 10;

// Indices into Topology::nodes.
using Members = std::vector<size_t>;

struct Demand {
  uint64_t need = 0;
  PerNode supply;
  // Units that are in the supply of several nodes, and count once: a device that is near them all.
  std::vector<Members> straddlers = {};
};

// Lower is better.
using Rank = std::array<int64_t, 6>;

struct NodeProblem {
  size_t nodes = 0;
  std::vector<Demand> demands;
  // A symmetric matrix, by rows: what each pair of nodes costs, and on the diagonal each node.
  std::vector<uint64_t> distances;
  Members fixed;   // in the set whatever they offer
  Members barred;  // not to be added
  std::function<Rank(const Members&)> rank;
  // Where the fewest nodes are more than this, the caller wants only their number.
  size_t most = SIZE_MAX;
};

// In rising order.
[[nodiscard]] std::optional<Members> best_nodes(const NodeProblem& problem);

}  // namespace pinfold::placement
