// Tells a long-lived process when to read the live jobs' records again.
#pragma once

#include <ctime>
#include <optional>

#include "job/host.h"

namespace pinfold::job {

class JobChanges {
 public:
  // Whether a job may have been added or removed since the last call. The first call says yes.
  [[nodiscard]] bool any_since_last_look(const Host& host);

 private:
  std::optional<time_t> changed_;
  bool settled_ = false;
};

}  // namespace pinfold::job
