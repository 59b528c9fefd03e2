// The devices' part in a placement: which are free near each node, how good a set of nodes is for
// them, and which ones to take from it. A device that is near no node is as good on any.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "placement/free_resources.h"
#include "placement/node_search.h"
#include "resource/grant.h"

namespace pinfold::placement {

class DeviceChoice {
 public:
  // Lower is better.
  struct Score {
    int64_t scatter = 0;  // whole devices: minus the PCI bridges they all share; a share: 1 if it
                          // spoils a free card
    int64_t leftover = 0;
  };

  DeviceChoice(const FreeResources& available, const Request& request);

  // Refuses if the whole machine has too few.
  Status check() const;
  // For a refusal: what the node has free of the things asked for.
  [[nodiscard]] std::vector<std::string> free_on(size_t node) const;
  void add_demands(std::vector<Demand>& demands) const;
  // In these two, `nodes` meets the demands.
  [[nodiscard]] Score score(const Members& nodes) const;
  // Takes from `preferred`, a part of `nodes`, wherever that has enough.
  void take(const Members& nodes, const Members& preferred, Grant& grant) const;

 private:
  struct Offer {
    const Device* device;
    Members near;
    int64_t link = 0;  // how many bridges it shares with the offer before it
  };
  struct Want {
    std::string kind;
    size_t count;
    std::vector<Offer> offers;  // by PCI path, so that each bridge's devices stand together
  };
  struct Pick {
    std::vector<const Device*> devices;  // none, if the nodes have too few
    Score score;
  };

  void want(const std::string& kind, size_t count);
  [[nodiscard]] Pick pick(const Want& want, const Members& nodes) const;

  const FreeResources& available_;
  const Request& request_;
  std::vector<Want> wants_;
};

}  // namespace pinfold::placement
