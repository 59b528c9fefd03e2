#include "status/snapshot.h"

#include <algorithm>
#include <cerrno>

#include "device/inventory.h"
#include "device/tally.h"
#include "job/job_by_pid.h"
#include "report/report.h"

namespace pinfold::status {
namespace {

JobView view_of(const job::Job& job) {
  JobView view{job::describe(job)};
  if (view.state != "stuck") return view;
  if (auto report = report::decode(job.progress().report)) {
    view.stuck = std::move(report->rogues.stuck);
  }
  return view;
}

Status add_jobs(const job::Host& host, Snapshot& snapshot) {
  Status outcome;
  for (const JobId& id : TRY(job::list_jobs(host))) {
    const auto job = job::Job::open(host, id);
    if (job) snapshot.jobs.push_back(view_of(*job));
    if (!job && !job.failed_as(ErrorKind::gone)) outcome = job.error();
  }
  return outcome;
}

std::optional<Bytes> held_outside(const job::JobByPid& job_by_pid, const device::Reading& reading) {
  device::Load outside;
  for (const device::ProcessReading& process : reading.processes) {
    if (!job_by_pid.holder_of(process.pid)) outside.add(process);
  }
  return outside.or_idle(reading).memory;
}

Status add_devices(const job::Host& host, const std::vector<device::Reading>& readings,
                   Snapshot& snapshot) {
  job::JobByPid job_by_pid;
  std::map<std::string, std::vector<JobId>> granted;
  for (const JobView& job : snapshot.jobs) {
    if (job.record.boot_id != host.store().boot_id) continue;
    job_by_pid.add(job.record);
    for (const std::string& id : job.record.grant.devices) granted[id].push_back(job.record.id);
  }
  for (Device& device : TRY(device::inventory(host.config().devices, host.config().state_dir))) {
    DeviceView view{.jobs = granted[device.id]};
    const auto reading = std::ranges::find(readings, device.id, &device::Reading::id);
    if (reading != readings.end()) {
      view.reading = *reading;
      view.unattributed = held_outside(job_by_pid, *reading);
    }
    if (device.kind == device::kUnavailableKind) {
      view.reading.health = std::exchange(device.model, "");
    }
    if (view.reading.health || view.reading.lists_memory) view.healthy = !view.reading.health;
    view.device = std::move(device);
    snapshot.devices.push_back(std::move(view));
  }
  return {};
}

template <typename T>
Status keep(Result<T> part, std::optional<T>& place) {
  place = TRY(std::move(part));
  return {};
}

}  // namespace

std::vector<std::string> Snapshot::troubles() const {
  std::vector<std::string> lines;
  for (const auto& [source, status] : sources) {
    if (!status) lines.push_back(status.error().during(source).text());
  }
  return lines;
}

Snapshot take_snapshot(const job::Host& host, const std::vector<device::Reading>& readings) {
  Snapshot snapshot;
  std::map<std::string, Status>& sources = snapshot.sources;
  sources["jobs"] = add_jobs(host, snapshot);
  sources["devices"] = add_devices(host, readings, snapshot);
  sources["zones"] = keep(job::host_resources(host.config()), snapshot.resources);
  sources["incidents"] = keep(job::read_incidents(host.store()), snapshot.incidents);
  sources["delivery"] = keep(delivery::count_backlog(host.config().spool_dir), snapshot.backlog);
  sources["outside"] = keep(job::find_outside(host), snapshot.outside);
  return snapshot;
}

}  // namespace pinfold::status
