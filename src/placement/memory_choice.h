// The part of memory and huge pages in a placement: what each node offers, how the amounts are
// split over the chosen nodes, and which nodes the job may then use.
#pragma once

#include <map>
#include <vector>

#include "base/result.h"
#include "placement/free_resources.h"
#include "placement/node_search.h"
#include "resource/grant.h"

namespace pinfold::placement {

// The one of `among` that serves the cores of `node` best: ordinary before slow, then the nearest.
// `among` is not empty.
[[nodiscard]] NodeId nearest_memory(const topology::Topology& topology, NodeId node,
                                    const NodeSet& among);

class MemoryChoice {
 public:
  MemoryChoice(const FreeResources& available, const Request& request, bool floats);

  // Refuses if the whole machine has too little.
  Status check() const;
  // For a refusal: what the node has free of the huge pages asked for.
  [[nodiscard]] std::vector<std::string> free_on(size_t node) const;
  void add_demands(std::vector<Demand>& demands) const;
  // `nodes` meets the demands, and `grant` has its class and its CPUs.
  void take(const Members& nodes, Grant& grant) const;

 private:
  [[nodiscard]] PerNode within_given_nodes(PerNode amounts) const;
  [[nodiscard]] NodeSet local_nodes(const NodeSet& homes) const;

  const FreeResources& available_;
  const Request& request_;
  bool floats_;
  Demand memory_;                       // in bytes
  std::map<Bytes, Demand> huge_pages_;  // in pages
};

}  // namespace pinfold::placement
