#include "placement/device_choice.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>

#include "placement/refusal.h"

namespace pinfold::placement {
namespace {

int64_t shared_bridges(const Device& a, const Device& b) {
  return std::ranges::mismatch(a.bridges, b.bridges).in1 - a.bridges.begin();
}

// Where the best run of `count` neighbours starts. links[i] is what device i shares with the one
// before it, and both ends are 0. The best run has the deepest bridge in common. Then `pack` takes
// the one that parts the loosest bond, so that tight groups stay free, and `spread` the opposite.
size_t best_run(std::span<const int64_t> links, size_t count, Strategy strategy) {
  const auto cost = [&](size_t first) {
    const auto inner = links.subspan(first + 1, count - 1);
    const int64_t parted = std::max(links[first], links[first + count]);
    return std::tuple(inner.empty() ? 0 : -std::ranges::min(inner),
                      -std::accumulate(inner.begin(), inner.end(), int64_t{0}),
                      strategy == Strategy::pack ? parted : -parted);
  };
  size_t best = 0;
  for (size_t first = 1; first + count < links.size(); ++first) {
    if (cost(first) < cost(best)) best = first;
  }
  return best;
}

}  // namespace

DeviceChoice::DeviceChoice(const FreeResources& available, const Request& request)
    : available_(available), request_(request) {
  std::map<std::string, unsigned> counts = request.devices;
  if (request.gpu_memory) counts[kGpuKind] = 1;
  for (const std::string& id : request.device_ids) {
    unsigned& count = counts[available.topology.find_device(id)->kind];
    count -= std::min(count, 1U);
  }
  for (const auto& [kind, count] : counts) {
    if (count > 0) want(kind, count);
  }
}

void DeviceChoice::want(const std::string& kind, size_t count) {
  std::vector<Offer> offers;
  for (const Device& device : available_.topology.devices) {
    if (device.kind != kind || std::ranges::count(request_.device_ids, device.id) > 0) continue;
    if (request_.gpu_memory ? available_.room_on(device) < *request_.gpu_memory
                            : !available_.is_free(device)) {
      continue;
    }
    Offer& offer = offers.emplace_back(Offer{.device = &device});
    for (const NodeId id : device.nodes.ids()) {
      if (const auto node = available_.topology.index_of(id)) offer.near.push_back(*node);
    }
  }
  std::ranges::sort(offers, [](const Offer& a, const Offer& b) {
    return std::tie(a.device->bridges, a.device) < std::tie(b.device->bridges, b.device);
  });
  for (size_t i = 1; i < offers.size(); ++i) {
    offers[i].link = shared_bridges(*offers[i - 1].device, *offers[i].device);
  }
  wants_.push_back({kind, count, std::move(offers)});
}

Status DeviceChoice::check() const {
  for (const auto& [kind, count, offers] : wants_) {
    if (offers.size() >= count) continue;
    if (!request_.gpu_memory) {
      return shortage(kind == kGpuKind ? "GPUs" : "devices of kind " + quote(kind), concat(count),
                      concat(offers.size()));
    }
    Bytes largest;
    bool sized = false;
    for (const Device& device : available_.topology.devices) {
      largest = std::max(largest, available_.room_on(device));
      sized = sized || (device.kind == kGpuKind && device.memory);
    }
    if (!sized) return refusal("not enough GPU memory: there is no GPU of known size to share");
    return shortage("GPU memory on any one card", to_string(*request_.gpu_memory),
                    concat("at most ", largest));
  }
  return {};
}

std::vector<std::string> DeviceChoice::free_on(size_t node) const {
  std::vector<std::string> parts;
  for (const Want& want : wants_) {
    const auto near = [node](const Offer& offer) { return std::ranges::count(offer.near, node); };
    parts.push_back(counted(std::ranges::count_if(want.offers, near),
                            want.kind == kGpuKind ? "GPU" : want.kind + " device"));
  }
  return parts;
}

void DeviceChoice::add_demands(std::vector<Demand>& demands) const {
  for (const Want& want : wants_) {
    Demand demand{want.count, PerNode(available_.topology.nodes.size())};
    for (const Offer& offer : want.offers) {
      if (offer.near.empty() && demand.need > 0) --demand.need;
      if (offer.near.size() > 1) demand.straddlers.push_back(offer.near);
      for (const size_t node : offer.near) ++demand.supply[node];
    }
    if (demand.need > 0) demands.push_back(std::move(demand));
  }
}

DeviceChoice::Pick DeviceChoice::pick(const Want& want, const Members& nodes) const {
  std::vector<const Device*> devices;
  std::vector<int64_t> links;
  int64_t link = 0;
  for (const Offer& offer : want.offers) {
    link = std::min(link, offer.link);
    const auto in_set = [&nodes](size_t node) { return std::ranges::binary_search(nodes, node); };
    if (!offer.near.empty() && std::ranges::none_of(offer.near, in_set)) continue;
    devices.push_back(offer.device);
    links.push_back(std::exchange(link, INT64_MAX));
  }
  if (devices.size() < want.count) return {};

  if (request_.gpu_memory) {
    const auto cost = [this](const Device* card) {
      return std::pair(available_.is_free(*card), available_.room_on(*card).count);
    };
    const Device* card = std::ranges::min(devices, {}, cost);
    return {{card}, {cost(card).first, static_cast<int64_t>(cost(card).second)}};
  }
  links.push_back(0);
  const Strategy strategy = request_.strategy.value_or(available_.site.strategy);
  const auto run = std::span(devices).subspan(best_run(links, want.count, strategy), want.count);
  const auto free = static_cast<int64_t>(devices.size());
  return {{run.begin(), run.end()},
          {run.size() == 1 ? 0 : -shared_bridges(*run.front(), *run.back()),
           strategy == Strategy::pack ? free : -free}};
}

DeviceChoice::Score DeviceChoice::score(const Members& nodes) const {
  Score sum;
  for (const Want& want : wants_) {
    const Score part = pick(want, nodes).score;
    sum = {sum.scatter + part.scatter, sum.leftover + part.leftover};
  }
  return sum;
}

void DeviceChoice::take(const Members& nodes, const Members& preferred, Grant& grant) const {
  grant.devices = request_.device_ids;
  grant.gpu_memory = request_.gpu_memory;
  for (const Want& want : wants_) {
    Pick picked = preferred.empty() ? Pick() : pick(want, preferred);
    if (picked.devices.empty()) picked = pick(want, nodes);
    for (const Device* device : picked.devices) grant.devices.push_back(device->id);
  }
}

}  // namespace pinfold::placement
