// What a job's private areas held at its end.
#pragma once

#include <optional>

#include "base/units.h"

namespace pinfold {

// A size is unknown for an area that the job did not have.
struct ScratchUse {
  std::optional<Bytes> tmp;
  std::optional<Bytes> shm;
  std::optional<Bytes> ipc;
  bool is_lower_bound = false;  // some files were left for later, uncounted
};

}  // namespace pinfold
