// Plain views of this host, for adapters that pass them on to a batch master.
#pragma once

#include <vector>

#include "config/config.h"
#include "device/usage.h"
#include "job/host.h"
#include "placement/zones.h"
#include "resource/job_id.h"

namespace pinfold::status {

// What each NUMA node has left.
Result<placement::Zones> zones_of_host(const Config& config);

struct JobDevices {
  JobId id;
  bool is_stuck = false;
  std::vector<device::Usage> devices;  // with only the processes that are still in the job
};

// Of each live job, in the order of their ids.
Result<std::vector<JobDevices>> devices_of_jobs(const job::Host& host);

}  // namespace pinfold::status
