// What a scheduler says of a job, apart from its grant. Some of it comes only after the start.
#pragma once

#include <optional>

#include "base/units.h"
#include "resource/origin.h"
#include "resource/request.h"
#include "resource/requested.h"

namespace pinfold {

struct Description {
  Labels labels;
  std::optional<Origin> origin;
  Duration waited{};  // for how long the job had this host before it started here
  Requested requested;
  Duration suspended{};  // by a scheduler that does it without Pinfold
  bool suspension_is_unknown = false;

  friend bool operator==(const Description&, const Description&) = default;
};

}  // namespace pinfold
