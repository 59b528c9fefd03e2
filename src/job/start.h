// Start: place the request, book the grant, build the cgroups, and read the limits back.
#pragma once

#include "job/job.h"
#include "job/lifecycle.h"

namespace pinfold::job {

// As Run::start().
Result<Job> start(const Host& host, const Launch& launch);

}  // namespace pinfold::job
