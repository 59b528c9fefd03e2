#include "status/series.h"

#include <algorithm>

#include "base/text.h"
#include "device/inventory.h"
#include "placement/zones.h"
#include "resource/figures.h"
#include "status/exposition.h"

namespace pinfold::status {
namespace {

std::optional<double> as_ratio(std::optional<double> percent) {
  return percent ? std::optional(*percent / 100) : std::nullopt;
}

template <typename Map>
typename Map::mapped_type entry_of(const Map& map, const std::string& key) {
  const auto entry = map.find(key);
  return entry == map.end() ? typename Map::mapped_type() : entry->second;
}

void add_job_usage(Exposition& page, const LabelSet& id, const JobView& job) {
  const auto add = [&](const figures::Names& names, Figure value) {
    const auto& [name, help, label, label_value] = names.metric;
    if (name.empty()) return;
    const LabelSet labels = label.empty() ? id : id.with(label, label_value);
    if (name.ends_with("_total")) {
      page.counter(name, help, labels, value);
    } else {
      page.gauge(name, help, labels, value);
    }
  };
  figures::for_each([&]<typename Row>(const Row& row, const figures::Names& names) {
    if constexpr (std::is_convertible_v<typename Row::Value, Figure>) {
      add(names, row.live(job.usage, job.sample.gauges));
    }
  });
}

void add_job_device(Exposition& page, const LabelSet& id, const device::Usage& use,
                    const device::Load& now) {
  page.gauge("pinfold_job_device_granted", "0 for a device that is used without a grant.", id,
             use.granted);
  page.gauge("pinfold_job_device_share_bytes", "The share of a card.", id, use.share);
  if (use.share) {
    page.gauge("pinfold_job_device_over_share", "1 once the share was passed.", id, use.over_share);
  }
  page.gauge("pinfold_job_device_memory_bytes", "Device memory now.", id, now.memory);
  page.gauge("pinfold_job_device_peak_memory_bytes", "The most device memory so far.", id,
             use.figures.peak_memory);
  page.gauge("pinfold_job_device_utilization_ratio", "The job's use of the whole device now.", id,
             as_ratio(now.utilization));
  page.counter("pinfold_job_device_busy_seconds_total", "Time for which the job kept it busy.", id,
               use.figures.busy);
  page.counter("pinfold_job_device_energy_joules_total", "Energy while the job had it alone.", id,
               use.energy_joules);
}

void add_job(Exposition& page, const JobView& job) {
  const ledger::Record& record = job.record;
  const LabelSet id =
      LabelSet().with("jobid", concat(record.id.job)).with("task", concat(record.id.task));
  page.gauge("pinfold_job_info", "Whose job it is.",
             id.with("run_id", record.run_id)
                 .with("user", record.user.value_or(""))
                 .with("name", entry_of(record.labels, "name"))
                 .with("account", entry_of(record.labels, "account"))
                 .with("class", to_string(record.grant.job_class)),
             1);
  page.gauge("pinfold_job_state", "The state that the job is in.", id.with("state", job.state), 1);
  if (record.started) {
    page.gauge("pinfold_job_start_time_seconds", "When it started, since 1970.", id,
               Duration(record.started->time_since_epoch()));
  }
  page.gauge("pinfold_job_degraded", "1 if a granted CPU has been offline.", id, job.degraded);
  page.gauge("pinfold_job_cpus", "Hardware threads that it may run on.", id, job.cpus.size());
  page.gauge("pinfold_job_memory_limit_bytes", "The memory limit.", id, record.grant.memory);
  add_job_usage(page, id, job);
  for (const device::Usage& use : job.devices) {
    add_job_device(page, id.with("device", use.id), use, entry_of(job.sample.gpus, use.id));
  }
}

// jobstats sums over these series and has no notion of array tasks, so a task is part of the id.
LabelSet jobstats_id(const JobId& id) {
  return LabelSet().with("jobid", id.task == 1 ? concat(id.job) : to_string(id));
}

void add_jobstats_cgroup(Exposition& page, const JobView& job, std::optional<Bytes> host_memory) {
  const LabelSet id = jobstats_id(job.record.id).with("step", "").with("task", "");
  const std::optional<Bytes> limit = job.record.grant.memory;
  // A gauge, since Prometheus wants the name of a counter to end in _total.
  page.gauge("cgroup_cpu_total_seconds", "CPU time.", id, job.cpu_time);
  page.gauge("cgroup_cpus", "Hardware threads that the job may run on.", id, job.cpus.size());
  page.gauge("cgroup_memory_total_bytes", "The memory limit, or else the host's memory.", id,
             limit ? limit : host_memory);
  const Gauges& now = job.sample.gauges;
  if (!now.held || !now.shared) return;
  page.gauge("cgroup_memory_rss_bytes", "Anonymous memory.", id, *now.held - *now.shared);
  page.gauge("cgroup_memory_shmem_bytes", "Shared memory.", id, now.shared);
}

void add_jobstats_gpus(Exposition& page, const JobView& job, const std::vector<Device>& devices) {
  for (const device::Usage& use : job.devices) {
    const auto device = std::ranges::find(devices, use.id, &Device::id);
    if (device == devices.end() || device->vendor != "nvidia" || device->files.empty()) continue;
    // jobstats tells a node's GPUs apart by minor_number alone.
    const LabelSet id = jobstats_id(job.record.id)
                            .with("minor_number", device::number_of(*device, devices))
                            .with("uuid", use.id);
    const device::Load now = entry_of(job.sample.gpus, use.id);
    page.gauge("nvidia_gpu_memory_total_bytes", "The job's share, or else the card's memory.", id,
               use.share ? use.share : device->memory);
    page.gauge("nvidia_gpu_jobId", "The job's number.", id, job.record.id.job);
    page.gauge("nvidia_gpu_memory_used_bytes", "The job's memory on the card.", id, now.memory);
    page.gauge("nvidia_gpu_duty_cycle", "The job's use of the card, from 0 to 100.", id,
               now.utilization);
  }
}

void add_device(Exposition& page, const DeviceView& view) {
  const auto& [device, now, healthy, unattributed, jobs] = view;
  const LabelSet id = LabelSet().with("device", device.id);
  page.gauge("pinfold_device_info", "What the device is.",
             id.with("kind", device.kind)
                 .with("vendor", device.vendor)
                 .with("model", device.model)
                 .with("pci_address", device.pci_address)
                 .with("parent", device.parent),
             1);
  page.gauge("pinfold_device_healthy", "0 while it has a health note.", id, healthy);
  page.gauge("pinfold_device_jobs", "Jobs that were granted it, or a share.", id, jobs.size());
  page.gauge("pinfold_device_memory_capacity_bytes", "Its memory.", id, device.memory);
  page.gauge("pinfold_device_memory_used_bytes", "Memory in use.", id, now.memory_used);
  page.gauge("pinfold_device_unattributed_memory_bytes", "Memory of processes in no job.", id,
             unattributed);
  page.gauge("pinfold_device_utilization_ratio", "How busy it is.", id, as_ratio(now.utilization));
  page.gauge("pinfold_device_power_watts", "The card's power.", id, now.watts);
  page.counter("pinfold_device_energy_joules_total", "The card's energy.", id, now.joules);
  page.gauge("pinfold_device_temperature_celsius", "The card's temperature.", id, now.celsius);
}

// Returns the host's memory.
Bytes add_zones(Exposition& page, const job::HostResources& resources) {
  Bytes memory;
  for (const placement::Zone& zone :
       placement::zones_of(resources.topology, resources.site, resources.bookings).zones) {
    const LabelSet node = LabelSet().with("zone", concat("node-", zone.node));
    for (const auto& [name, capacity, allocatable, available] : zone.resources) {
      const LabelSet id = node.with("resource", name);
      page.gauge("pinfold_zone_capacity", "What a NUMA node has.", id, capacity);
      page.gauge("pinfold_zone_allocatable", "What jobs may have of it.", id, allocatable);
      page.gauge("pinfold_zone_available", "What is not granted of that.", id, available);
    }
    if (zone.tier == topology::Tier::gpu) continue;
    const auto unowned = resources.unowned.find(zone.node);
    page.gauge("pinfold_zone_unowned_memory_bytes", "Shared memory that belongs to no job.", node,
               unowned == resources.unowned.end() ? Bytes{} : unowned->second);
    memory += Bytes{zone.resource(placement::kMemoryResource).capacity};
  }
  return memory;
}

void add_outside(Exposition& page, const std::vector<job::OutsideProcess>& processes) {
  for (const auto& [user, total] : job::sum_by_user(processes)) {
    const LabelSet id = LabelSet().with("user", user);
    page.gauge("pinfold_outside_processes", "A user's processes that belong to no job.", id,
               total.processes);
    page.gauge("pinfold_outside_held_bytes", "Their anonymous and shared memory.", id, total.held);
    page.gauge("pinfold_outside_cpu_seconds", "The CPU time of those that are alive.", id,
               total.cpu_time);
  }
}

void add_host(Exposition& page, const Snapshot& snapshot) {
  const LabelSet none;
  for (const auto& [source, status] : snapshot.sources) {
    page.gauge("pinfold_source_up", "0 where a part of this page could not be read.",
               none.with("source", source), static_cast<bool>(status));
  }
  for (const char* state : job::kStates) {
    page.gauge("pinfold_jobs", "Jobs on this host.", none.with("state", state),
               std::ranges::count(snapshot.jobs, state, &JobView::state));
  }
  if (const auto& ended = snapshot.incidents) {
    page.counter("pinfold_rogues_total", "Processes that ended jobs left behind.", none,
                 ended->rogues);
    page.counter("pinfold_oom_kills_total", "OOM kills in ended jobs.", none, ended->oom_kills);
    page.counter("pinfold_lost_jobs_total", "Jobs whose owner died.", none, ended->lost_jobs);
  }
  if (const auto& backlog = snapshot.backlog) {
    for (const auto& [state, count] :
         {std::pair("waiting", backlog->waiting), {"refused", backlog->refused}}) {
      page.gauge("pinfold_undelivered_reports", "Reports that have not reached the site's target.",
                 none.with("state", state), count);
    }
  }
}

}  // namespace

std::string series_of(const Snapshot& snapshot) {
  Exposition page;
  add_host(page, snapshot);
  if (snapshot.outside) add_outside(page, *snapshot.outside);
  std::optional<Bytes> host_memory;
  if (snapshot.resources) host_memory = add_zones(page, *snapshot.resources);
  std::vector<Device> devices;
  for (const DeviceView& view : snapshot.devices) {
    add_device(page, view);
    devices.push_back(view.device);
  }
  for (const JobView& job : snapshot.jobs) {
    add_job(page, job);
    add_jobstats_cgroup(page, job, host_memory);
    add_jobstats_gpus(page, job, devices);
  }
  return page.text();
}

}  // namespace pinfold::status
