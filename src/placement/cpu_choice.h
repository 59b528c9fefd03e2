// The CPUs' part in a placement: what each node offers, how good a set of nodes is for them, and
// which ones to take from it.
#pragma once

#include <optional>
#include <vector>

#include "base/result.h"
#include "placement/free_resources.h"
#include "placement/node_search.h"
#include "resource/grant.h"

namespace pinfold::placement {

class CpuChoice {
 public:
  struct Score {
    bool mixes_kinds = false;
    int64_t caches = 0;
    int64_t kind = 0;
    int64_t leftover = 0;  // negative where more is better

    friend auto operator<=>(const Score&, const Score&) = default;
  };

  // For a request of cores, threads or whole nodes. Otherwise it demands and takes nothing.
  CpuChoice(const FreeResources& available, const Request& request);

  // Refuses if the whole machine has too few.
  Status check() const;
  // For a refusal: what the node has free of the things asked for.
  [[nodiscard]] std::vector<std::string> free_on(size_t node) const;
  [[nodiscard]] const Demand& demand() const { return demand_; }
  // In these two, `nodes` meets the demand.
  [[nodiscard]] Score score(const Members& nodes) const;
  // Where it has a choice, it prefers the nodes in `near`.
  Status take(const Members& nodes, const NodeSet& near, Grant& grant) const;

 private:
  // The cores or threads that are free on one node, behind one cache, of one kind.
  struct Cell {
    unsigned cache;
    unsigned kind;
    unsigned amount;
  };

  [[nodiscard]] unsigned offer_of(const topology::Core& core) const;
  void offer_cores();
  void offer_whole_nodes();
  [[nodiscard]] std::optional<int64_t> fewest_caches(const Members& nodes,
                                                     std::optional<unsigned> kind) const;
  [[nodiscard]] NodeSet pick_whole_nodes(const Members& nodes, const NodeSet& near) const;
  [[nodiscard]] CpuSet pick_cores(const Members& nodes, const NodeSet& near) const;

  const FreeResources& available_;
  const Request& request_;
  Strategy strategy_;
  CpuSet free_;
  Demand demand_;
  std::vector<std::vector<Cell>> cells_;  // by node
  unsigned kinds_ = 1;
};

}  // namespace pinfold::placement
