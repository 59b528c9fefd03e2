#pragma once

#include <string>

#include "status/snapshot.h"
#include "terminal/colour.h"

namespace pinfold::status {

// The lines of `pinfold top`, most urgent first, since a screen may not hold them all. A job's CPU
// use is since `before`, or since its start if that lacks it.
[[nodiscard]] std::string top_frame(const Snapshot& before, const Snapshot& now,
                                    const Palette& palette);

}  // namespace pinfold::status
