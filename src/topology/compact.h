// A topology's cores and nodes as one line of decimal numbers. Every launch reads this form, and
// JSON would cost a large machine more than the rest of its launch.
//
// Notes may follow the numbers, each after a semicolon: "isolated=2-3", or "gpu=NODE@PCI_ADDRESS".
// A reader passes over the notes that it does not know.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "topology/topology.h"

namespace pinfold::topology {

[[nodiscard]] std::string to_compact(const Topology& topology);
// Without the notes, which a process of release 0.1.0 refuses. It takes GPU memory for slow memory.
[[nodiscard]] std::string to_numbers(const Topology& topology);
// Fails with EBADMSG on all that would break Topology's rules.
Result<Topology> from_compact(std::string_view text);

}  // namespace pinfold::topology
