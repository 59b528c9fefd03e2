#include "placement/cpu_choice.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "base/text.h"
#include "placement/pool.h"
#include "placement/refusal.h"

namespace pinfold::placement {
namespace {

using topology::Core;

// What one core can give: itself, or its free threads.
struct Offer {
  const Core* core;
  uint64_t amount;
  bool near;
  uint64_t taken = 0;
};

enum class Level { cache, node, core };

size_t group_of(const Offer& offer, Level level) {
  return level == Level::cache ? offer.core->cache : offer.core->node;
}

// Takes `need` from the fewest groups of this level: the largest ones whole, and the rest from the
// one that suits the strategy, within which the next level chooses likewise.
void take_from(std::span<Offer> offers, uint64_t need, Strategy strategy, Level level) {
  struct Group {
    std::span<Offer> offers;
    int64_t amount = 0;
    bool near = false;
  };
  if (need == 0) return;
  if (level != Level::core) {
    std::ranges::sort(offers, {}, [level](const Offer& offer) {
      return std::pair(group_of(offer, level), offer.core);
    });
  }
  std::vector<Group> groups;
  groups.reserve(offers.size());
  for (auto first = offers.begin(), last = first; first != offers.end(); first = last) {
    Group& group = groups.emplace_back();
    do {
      group.amount += static_cast<int64_t>(last->amount);
      group.near = group.near || last->near;
    } while (++last != offers.end() && level != Level::core &&
             group_of(*last, level) == group_of(*first, level));
    group.offers = {first, last};
  }
  std::ranges::sort(groups, {}, [](const Group& group) {
    return std::tuple(-group.amount, !group.near, group.offers.data());
  });

  auto next = groups.begin();
  for (; std::cmp_less(next->amount, need); need -= next++->amount) {
    for (Offer& offer : next->offers) offer.taken = offer.amount;
  }
  const Group& last = *std::ranges::min_element(next, groups.end(), {}, [&](const Group& group) {
    return std::tuple(std::cmp_less(group.amount, need), !group.near,
                      strategy == Strategy::pack ? group.amount : -group.amount);
  });
  if (level == Level::core) {
    last.offers.front().taken = need;
  } else {
    take_from(last.offers, need, strategy, level == Level::cache ? Level::node : Level::core);
  }
}

// Takes as nearly the same from each node as they allow, unless one node has enough.
void spread_over_nodes(std::span<Offer> offers, uint64_t need) {
  std::ranges::stable_sort(offers, {}, [](const Offer& offer) { return offer.core->node; });
  std::vector<std::pair<uint64_t, std::span<Offer>>> nodes;
  for (auto first = offers.begin(), last = first; first != offers.end(); first = last) {
    uint64_t amount = 0;
    while (last != offers.end() && last->core->node == first->core->node) amount += last++->amount;
    nodes.emplace_back(amount, std::span(first, last));
  }
  std::ranges::stable_sort(nodes, {}, [](const auto& node) { return node.first; });
  if (nodes.back().first >= need) return take_from(offers, need, Strategy::spread, Level::cache);
  size_t nodes_left = nodes.size();
  for (const auto& [amount, own] : nodes) {
    const uint64_t part = std::min(amount, need / nodes_left--);
    take_from(own, part, Strategy::spread, Level::cache);
    need -= part;
  }
}

}  // namespace

CpuChoice::CpuChoice(const FreeResources& available, const Request& request)
    : available_(available),
      request_(request),
      strategy_(request.strategy.value_or(available.site.strategy)),
      demand_{std::max({request.cores, request.threads, request.whole_nodes}),
              PerNode(available.topology.nodes.size())} {
  if (demand_.need == 0) return;
  free_ = available.unowned(pool_cpus(available.topology, available.site, request.pool));
  request.whole_nodes > 0 ? offer_whole_nodes() : offer_cores();
}

unsigned CpuChoice::offer_of(const Core& core) const {
  if (free_.contains(core.cpus)) return request_.threads > 0 ? core.cpus.size() : 1;
  return request_.threads > 0 && free_.intersects(core.cpus) ? (core.cpus & free_).size() : 0;
}

void CpuChoice::offer_cores() {
  cells_.resize(available_.topology.nodes.size());
  for (const Core& core : available_.topology.cores) {
    const unsigned amount = offer_of(core);
    if (amount == 0) continue;
    const size_t node = *available_.topology.index_of(core.node);
    demand_.supply[node] += amount;
    kinds_ = std::max(kinds_, core.kind + 1);
    std::vector<Cell>& cells = cells_[node];
    if (cells.empty() || cells.back().cache != core.cache || cells.back().kind != core.kind) {
      cells.push_back({core.cache, core.kind, 0});
    }
    cells.back().amount += amount;
  }
}

// A node can be had whole if all its unreserved CPUs are the pool's and free, and no job has
// memory there that could not be moved off.
void CpuChoice::offer_whole_nodes() {
  const auto& [topology, site, bookings] = available_;
  NodeSet nodes = topology.nodes_of(free_) -
                  topology.nodes_of(topology.cpus() - site.reserved_cpus - free_) -
                  bookings.bound_nodes.any();
  for (const auto& [node, amount] : bookings.memory) nodes.erase(node);
  for (const auto& [page, by_node] : bookings.huge_pages) {
    for (const auto& [node, amount] : by_node) nodes.erase(node);
  }
  for (const NodeId node : nodes.ids()) demand_.supply[*topology.index_of(node)] = 1;
}

Status CpuChoice::check() const {
  const uint64_t free = total(demand_.supply);
  if (free >= demand_.need) return {};
  const std::string what = concat(request_.cores > 0     ? "cores"
                                  : request_.threads > 0 ? "threads"
                                                         : "whole NUMA nodes",
                                  request_.pool.empty() ? "" : " in pool " + quote(request_.pool));
  return shortage(what, concat(demand_.need), concat(free));
}

std::vector<std::string> CpuChoice::free_on(size_t node) const {
  if (demand_.need == 0) return {};
  if (request_.whole_nodes > 0)
    return {demand_.supply[node] > 0 ? "all its cores" : "not all cores"};
  return {counted(demand_.supply[node], request_.cores > 0 ? "core" : "thread")};
}

// Unknown if the nodes have too few of that kind.
std::optional<int64_t> CpuChoice::fewest_caches(const Members& nodes,
                                                std::optional<unsigned> kind) const {
  std::vector<Cell> caches;
  caches.reserve(2 * nodes.size());
  for (const size_t node : nodes) {
    for (const Cell& cell : cells_[node]) {
      if (!kind || cell.kind == kind) caches.push_back(cell);
    }
  }
  std::ranges::sort(caches, {}, &Cell::cache);
  for (size_t i = 1; i < caches.size(); ++i) {
    if (caches[i].cache == caches[i - 1].cache) {
      caches[i].amount += std::exchange(caches[i - 1].amount, 0);
    }
  }
  std::ranges::sort(caches, std::greater{}, &Cell::amount);
  uint64_t sum = 0;
  for (size_t i = 0; i < caches.size(); ++i) {
    sum += caches[i].amount;
    if (sum >= demand_.need) return i + 1;
  }
  return std::nullopt;
}

CpuChoice::Score CpuChoice::score(const Members& nodes) const {
  if (cells_.empty()) return {};
  int64_t free = 0;
  for (const size_t node : nodes) free += static_cast<int64_t>(demand_.supply[node]);
  Score best{.mixes_kinds = true, .leftover = strategy_ == Strategy::pack ? free : -free};
  for (unsigned kind = 0; kind < kinds_; ++kind) {
    if (const auto caches = fewest_caches(nodes, kind)) {
      best = std::min(best, Score{false, *caches, kind, best.leftover});
    }
  }
  if (best.mixes_kinds) best.caches = fewest_caches(nodes, std::nullopt).value_or(0);
  return best;
}

// Memory or devices may have brought in more nodes than the job is to own.
NodeSet CpuChoice::pick_whole_nodes(const Members& nodes, const NodeSet& near) const {
  std::vector<const topology::Node*> offered;
  for (const size_t node : nodes) {
    if (demand_.supply[node] > 0) offered.push_back(&available_.topology.nodes[node]);
  }
  std::ranges::stable_sort(offered, std::greater{}, [&near](const topology::Node* node) {
    return std::pair(near.contains(node->id), node->memory);
  });
  NodeSet picked;
  for (const topology::Node* node : std::span(offered).first(demand_.need)) picked.insert(node->id);
  return picked;
}

CpuSet CpuChoice::pick_cores(const Members& nodes, const NodeSet& near) const {
  const Score plan = score(nodes);
  NodeSet ids;
  for (const size_t node : nodes) ids.insert(available_.topology.nodes[node].id);
  std::vector<Offer> offers;
  for (const Core& core : available_.topology.cores) {
    if (!ids.contains(core.node) || (!plan.mixes_kinds && core.kind != plan.kind)) continue;
    if (const unsigned amount = offer_of(core)) {
      offers.push_back({&core, amount, near.contains(core.node)});
    }
  }
  if (strategy_ == Strategy::spread) {
    spread_over_nodes(offers, demand_.need);
  } else {
    take_from(offers, demand_.need, strategy_, Level::cache);
  }

  CpuSet cpus;
  for (const Offer& offer : offers) {
    if (offer.taken == offer.amount) {
      cpus |= offer.core->cpus;
    } else if (offer.taken > 0) {
      const std::vector<unsigned> threads = (offer.core->cpus & free_).ids();
      for (const unsigned cpu : std::span(threads).first(offer.taken)) cpus.insert(cpu);
    }
  }
  return std::move(cpus) & free_;
}

Status CpuChoice::take(const Members& nodes, const NodeSet& near, Grant& grant) const {
  if (demand_.need == 0) return {};
  if (request_.whole_nodes > 0) {
    grant.whole_nodes = pick_whole_nodes(nodes, near);
    grant.cpus = available_.topology.cpus_of(grant.whole_nodes) & free_;
  } else {
    grant.cpus = pick_cores(nodes, near);
  }
  const auto sharing = available_.bookings.shared_jobs.find(request_.pool);
  if (sharing == available_.bookings.shared_jobs.end() || grant.cpus != free_) return {};
  return refusal(concat("it would take the last core from ", counted(sharing->second, "shared job"),
                        ": only CPUs ", free_, " are free"));
}

}  // namespace pinfold::placement
