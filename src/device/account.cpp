#include "device/account.h"

#include <algorithm>
#include <utility>

namespace pinfold::device {
namespace {

using Process = DeviceAccount::Process;

// Moves the kMaxListedProcesses largest to the front.
void rank(std::vector<const Process*>& processes) {
  if (processes.size() <= kMaxListedProcesses) return;
  std::ranges::nth_element(processes, processes.begin() + kMaxListedProcesses, std::greater(),
                           [](const Process* process) { return process->use.memory.used.peak; });
}

// A job may run any number of processes in its time, and the account must not grow with them.
void forget_small_processes(DeviceAccount& device) {
  std::vector<const Process*> ended;
  for (const auto& [key, process] : device.processes) {
    if (!process.present) ended.push_back(&process);
  }
  rank(ended);
  for (size_t i = kMaxListedProcesses; i < ended.size(); ++i) {
    device.processes.erase({ended[i]->identity.pid, ended[i]->identity.start_time});
  }
}

// The driver still has the last samples of a process that has ended, and lists no memory for it.
bool has_ended(const ProcessReading& seen, const Members& members) {
  return !seen.memory && !members.contains(seen.pid);
}

// Counts the last samples of the processes that were the job's at the reading before. Returns
// whether there are others, whose processes were never seen alive.
bool add_last_samples(DeviceAccount& device, const Reading& reading, const Members& members,
                      Duration span, Load& total) {
  bool has_strangers = false;
  for (const ProcessReading& seen : reading.processes) {
    if (!has_ended(seen, members) || !seen.utilization) continue;
    auto entry = device.processes.lower_bound({seen.pid, 0});
    const auto end = device.processes.lower_bound({seen.pid + 1, 0});
    while (entry != end && !entry->second.present) ++entry;
    if (entry == end) {
      has_strangers = true;
      continue;
    }
    entry->second.use.utilization.used.add(seen.utilization, span);
    total.utilization = std::min(total.utilization.value_or(0) + *seen.utilization, 100.0);
  }
  return has_strangers;
}

void add_reading(DeviceAccount& device, const Reading& reading, const Members& members,
                 Duration span, bool also_granted) {
  span += std::exchange(device.awaited, {});
  if (reading.late) {
    device.awaited = span;
    return;
  }
  if (reading.health) device.health = reading.health;
  Load total;
  const bool has_strangers = add_last_samples(device, reading, members, span, total);
  if (reading.lists_memory) {
    for (auto& [key, process] : device.processes) process.present = false;
  }
  // What the whole card does is the job's doing while nobody else is on it.
  bool alone = device.whole_card && !also_granted;
  bool has_unknown = !reading.lists_utilization;
  for (const ProcessReading& seen : reading.processes) {
    const auto member = members.find(seen.pid);
    if (member == members.end()) {
      if (!has_ended(seen, members)) alone = false;
      continue;
    }
    has_unknown = has_unknown || !seen.utilization;
    total.add(seen);
    const std::optional<Identity>& identity = member->second;
    if (!identity) continue;
    const auto [entry, is_new] = device.processes.try_emplace({seen.pid, identity->start_time});
    device.process_count += is_new ? 1 : 0;
    Process& process = entry->second;
    // A helper that follows a crashed one knows nothing of the earlier looks.
    process.identity = keep_known(*identity, process.identity);
    process.present = true;
    Load own;
    own.add(seen);
    process.use.add(reading, own, span);
  }
  // Processes can come and go between two readings, with or without a sample. At the first reading,
  // such work may be the last job's.
  const bool missed_work = std::exchange(device.has_reading, true) && reading.utilization > 0 &&
                           (has_strangers || total.utilization.value_or(0) == 0);
  if (alone && (has_unknown || missed_work)) {
    total.utilization = std::max(total.utilization, reading.utilization);
  }
  // A job can have work done outside its cgroup, as by a container that a daemon has started.
  if (!device.share || has_unknown)
    device.possible_work += reading.utilization.value_or(0) * seconds(span);
  device.use.add(reading, total, span);
  device.latest = total.or_idle(reading);
  forget_small_processes(device);

  const std::optional<double> joules = energy_since(device.last_joules, reading, span);
  if (alone && joules) device.joules = device.joules.value_or(0) + *joules;
}

bool is_over_share(const DeviceAccount& device) {
  return device.share && device.use.figures().peak_memory > device.share;
}

Usage usage_of(const DeviceAccount& device) {
  Usage usage{.id = device.id,
              .granted = device.granted,
              .share = device.share,
              .over_share = is_over_share(device),
              .figures = device.use.figures(),
              .energy_joules = device.joules,
              .health = device.health,
              .process_count = device.process_count};
  if (device.granted && !device.share) usage.share_utilization = usage.figures.mean_utilization;
  if (device.share > Bytes() && device.capacity && usage.figures.mean_utilization) {
    usage.share_utilization = *usage.figures.mean_utilization *
                              static_cast<double>(device.capacity->count) /
                              static_cast<double>(device.share->count);
  }
  std::vector<const Process*> listed;
  for (const auto& [key, process] : device.processes) listed.push_back(&process);
  rank(listed);
  listed.resize(std::min(listed.size(), kMaxListedProcesses));
  std::ranges::sort(listed, {}, [](const Process* process) {
    return std::pair(process->identity.start_time, process->identity.pid);
  });
  for (const Process* process : listed) {
    const Identity& who = process->identity;
    usage.processes.push_back(
        {who.pid, who.ns_pids, who.command, who.container_id, process->use.figures()});
  }
  return usage;
}

}  // namespace

Account Account::open(const Grant& grant, const std::vector<Device>& inventory) {
  Account account;
  for (const std::string& id : grant.devices) {
    DeviceAccount device{.id = id, .share = grant.gpu_memory};
    const auto known = std::ranges::find(inventory, id, &Device::id);
    if (known != inventory.end()) {
      if (known->kind != kGpuKind) device.share.reset();
      device.capacity = known->memory;
      device.whole_card = !device.share && known->parent.empty();
    }
    account.devices.push_back(std::move(device));
  }
  return account;
}

void Account::note_unreadable(const std::vector<Device>& inventory, bool crashed) {
  for (DeviceAccount& device : devices) {
    const auto known = std::ranges::find(inventory, device.id, &Device::id);
    if (known == inventory.end()) {
      device.health = "the host no longer has it";
    } else if (crashed && known->kind == kGpuKind) {
      device.health = "the driver ended pinfold-devices, and samples were missed";
    }
  }
}

void Account::add(const std::vector<Reading>& readings, const Members& members, Duration span,
                  const std::set<std::string>& also_granted) {
  const auto is_member = [&](const ProcessReading& seen) { return members.contains(seen.pid); };
  for (const Reading& reading : readings) {
    auto device = std::ranges::find(devices, reading.id, &DeviceAccount::id);
    if (device == devices.end()) {
      if (std::ranges::none_of(reading.processes, is_member)) continue;
      device = devices.insert(devices.end(), {.id = reading.id, .granted = false});
    }
    add_reading(*device, reading, members, span, also_granted.contains(reading.id));
  }
}

std::set<std::string> Account::device_ids() const {
  std::set<std::string> ids;
  for (const DeviceAccount& device : devices) ids.insert(device.id);
  return ids;
}

bool Account::over_share() const {
  return std::ranges::any_of(devices, is_over_share);
}

std::vector<Usage> Account::usage() const {
  std::vector<Usage> usage;
  usage.reserve(devices.size());
  for (const DeviceAccount& device : devices) usage.push_back(usage_of(device));
  return usage;
}

}  // namespace pinfold::device
