// In watch mode no failure of Pinfold's may fail a job, so the task then runs as it would without
// us.
#pragma once

#include <csignal>

#include "execd_plugin/gridengine/spool.h"

namespace pinfold::gridengine {

// Becomes sge_shepherd, if the task in the current directory is in watch mode. It returns
// otherwise. `admin` and `mask` are what execd has started us with.
void bypass_if_watched(const Error& failure, AdminIds admin, const sigset_t& mask);

}  // namespace pinfold::gridengine
