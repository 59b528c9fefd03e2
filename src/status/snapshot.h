// The host at one moment, as the metrics and `pinfold top` show it. Taking it changes nothing,
// calls no driver, and costs the same for each job. A source that fails costs its own part alone.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "delivery/outbox.h"
#include "device/reading.h"
#include "job/host_resources.h"
#include "job/incidents.h"
#include "job/listing.h"
#include "job/outside.h"

namespace pinfold::status {

struct JobView : job::Listing {
  std::vector<proc::Process> stuck;  // as its report names them
};

struct DeviceView {
  Device device;
  device::Reading reading;            // blank where there is none
  std::optional<bool> healthy;        // unknown for a device that nobody has read
  std::optional<Bytes> unattributed;  // held by processes in no job
  std::vector<JobId> jobs;            // those that were granted it
};

struct Snapshot {
  std::vector<JobView> jobs;  // in the order of their ids
  std::vector<DeviceView> devices;
  std::optional<job::HostResources> resources;
  std::optional<job::Incidents> incidents;
  std::optional<delivery::Backlog> backlog;
  std::optional<std::vector<job::OutsideProcess>> outside;
  std::map<std::string, Status> sources;  // how the reading of each part went
  bool is_one_users = false;              // it has only jobs, which can be on any host

  // A line for each source that failed.
  [[nodiscard]] std::vector<std::string> troubles() const;
};

// `readings` are the newest that the caller has of the GPUs.
[[nodiscard]] Snapshot take_snapshot(const job::Host& host,
                                     const std::vector<device::Reading>& readings);

}  // namespace pinfold::status
