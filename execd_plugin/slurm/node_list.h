// Slurm's short forms for lists with an item for each node.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "resource/origin.h"

namespace pinfold::slurm {

// "a[01-03,7],b[1-2]c[1-2]". Empty if the text is no such list, or has over a million names.
[[nodiscard]] std::vector<std::string> expand_nodes(std::string_view list);

// With each node's CPUs from a list such as "4(x2),8", where that is as long.
[[nodiscard]] std::vector<AllocatedHost> allocated_hosts(std::string_view nodes,
                                                         std::string_view cpus_by_node);

}  // namespace pinfold::slurm
