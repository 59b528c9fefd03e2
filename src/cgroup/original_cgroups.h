// The cgroups that the calling process is in, kept so that it can come back from a job's.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "cgroup/root.h"

namespace pinfold::cgroup {

class OriginalCgroups {
 public:
  // In each hierarchy that `root` has.
  static Result<OriginalCgroups> of_caller(const Root& root);

  // Moves the calling process there. Where one is gone, as a daemon's is while its unit restarts,
  // it goes to the root's supervisors/, or else to the nearest cgroup above that takes it.
  Status go_back() const;

 private:
  struct Place {
    Hierarchy root;
    std::string directory;
  };

  std::vector<Place> places_;
};

}  // namespace pinfold::cgroup
