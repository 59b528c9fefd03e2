#include "status/host.h"

#include "job/host_resources.h"
#include "job/job_by_pid.h"
#include "job/listing.h"
#include "proc/host.h"

namespace pinfold::status {

Result<placement::Zones> zones_of_host(const Config& config) {
  const job::HostResources resources = TRY(job::host_resources(config));
  placement::Zones zones =
      placement::zones_of(resources.topology, resources.site, resources.bookings);
  zones.host = proc::host_name();
  return zones;
}

Result<std::vector<JobDevices>> devices_of_jobs(const job::Host& host) {
  std::vector<JobDevices> jobs;
  for (job::Listing& listing : TRY(job::describe_all(host))) {
    job::JobByPid job_by_pid;
    job_by_pid.add(listing.record);
    // A job's figures are for its whole life, and list the processes that have ended too.
    for (device::Usage& device : listing.devices) {
      std::erase_if(device.processes,
                    [&](const auto& process) { return !job_by_pid.holder_of(process.pid); });
    }
    jobs.push_back({listing.record.id, listing.state == "stuck", std::move(listing.devices)});
  }
  return jobs;
}

}  // namespace pinfold::status
