#pragma once

#include <optional>
#include <string>

#include "proc/process.h"

namespace pinfold {

// What tells recovery that a job lives. With neither member, only Finish or a reboot ends it.
struct Owner {
  std::optional<proc::Identity> process;
  std::string path;  // one that the scheduler removes when it is done with the job
  // The scheduler also removes the path to take away a job whose tasks still run.
  bool removal_kills = false;
};

}  // namespace pinfold
