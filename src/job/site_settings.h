// What the site's job settings and rules make of a launch.
#pragma once

#include "job/lifecycle.h"
#include "ledger/record.h"

namespace pinfold::job {

struct Terms {
  Request request;  // with the site's margin, swap and limit on processes
  Mode mode = Mode::enforce;
  Bytes memory_margin;
  PrivateAreas private_areas;
  OomKills oom_kills = OomKills::process;
  bool lacks_private_areas = false;  // it should have some, and runs without by best effort
  bool footer = false;
  std::optional<Duration> idle_gpus_warn;
  std::optional<Duration> idle_gpus_end;

  // Completes what placement has decided.
  [[nodiscard]] Grant added_to(Grant placed) const;
};

// `record` has the job's user and labels.
Result<Terms> terms_of(const Config& config, const Launch& launch, const ledger::Record& record);

}  // namespace pinfold::job
