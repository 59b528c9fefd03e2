#include "job/job_changes.h"

#include <sys/stat.h>

namespace pinfold::job {

bool JobChanges::any_since_last_look(const Host& host) {
  struct stat status {};
  std::optional<time_t> changed;
  if (fstat(host.store().jobs.fd(), &status) == 0) changed = status.st_mtime;
  if (changed == changed_ && settled_) return false;
  changed_ = changed;
  // A file system's clock is coarse, so a change just after our look may carry the same second.
  settled_ = changed && time(nullptr) > *changed + 1;
  return true;
}

}  // namespace pinfold::job
