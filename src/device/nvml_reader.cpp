#include "device/nvml_reader.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "base/text.h"

namespace pinfold::device {
namespace {

using Processes = std::map<pid_t, ProcessReading>;

constexpr unsigned kMaxPid = 4 << 20;  // the kernel's PID_MAX_LIMIT
constexpr unsigned kMaxRecords = 1 << 18;
constexpr unsigned char kUnwritten = 0xa5;

bool is_pid(unsigned number) {
  return number > 0 && number <= kMaxPid;
}

// Calls `fill(&count)` with room for more records each time, since a list can grow between calls.
// Leaves the number of records in `count`.
template <typename Fill>
nvml::Code fill_growing(unsigned& count, Fill fill) {
  for (unsigned room = 128; room <= kMaxRecords; room = 2 * std::max(room, count)) {
    count = room;
    const nvml::Code code = fill(&count);
    if (code == nvml::kSuccess && count <= room) return code;
    if (code != nvml::kSuccess && code != nvml::kInsufficientSize) return code;
    count = std::min(count, kMaxRecords);
  }
  return nvml::kInsufficientSize;
}

struct Records {
  std::vector<unsigned char> bytes;
  unsigned count = 0;

  [[nodiscard]] nvml::ProcessHead at(size_t index, size_t size) const {
    nvml::ProcessHead head{};
    std::memcpy(&head, &bytes[index * size], sizeof head);
    return head;
  }

  // Wide records are written past the end of usual ones. Zeros there may also be from a driver that
  // clears the buffer, and then the size is the one at which more records begin with a pid.
  [[nodiscard]] size_t guess_size() const {
    constexpr size_t kUsual = nvml::kProcessRecordSize;
    constexpr size_t kWide = nvml::kWideProcessRecordSize;
    bool zeros = false;
    for (size_t i = count * kUsual; i < count * kWide; ++i) {
      if (bytes[i] != 0 && bytes[i] != kUnwritten) return kWide;
      zeros = zeros || bytes[i] == 0;
    }
    int lead_of_wide = 0;
    for (size_t i = 0; zeros && i < count; ++i) {
      lead_of_wide += int{is_pid(at(i, kWide).pid)} - int{is_pid(at(i, kUsual).pid)};
    }
    return lead_of_wide > 0 ? kWide : kUsual;
  }
};

// _v2 comes first because its records have had one size in every driver.
Status add_list(const Nvml& nvml, nvml::ProcessList list, nvml::Handle handle, Processes& into,
                std::set<pid_t>& mps_clients) {
  Status status;
  for (const std::string_view version : {"_v2", "_v3", ""}) {
    const std::string name = concat(list.name, version);
    Records records;
    status = nvml.check(
        name.c_str(), fill_growing(records.count, [&](unsigned* count) {
          records.bytes.assign(size_t{*count} * nvml::kWideProcessRecordSize, kUnwritten);
          return nvml.call(nvml::ProcessList{name.c_str()}, handle, count, records.bytes.data());
        }));
    if (!status && status.error().code == ENOTSUP) continue;
    if (!status) break;

    size_t size = version.empty() ? sizeof(nvml::ProcessHead) : nvml::kProcessRecordSize;
    if (version == "_v3") size = records.guess_size();
    for (size_t i = 0; i < records.count; ++i) {
      const nvml::ProcessHead head = records.at(i, size);
      if (!is_pid(head.pid)) continue;
      ProcessReading& process = into[static_cast<pid_t>(head.pid)];
      if (std::string_view(list.name) == nvml::kGetMpsProcesses.name)
        mps_clients.insert(static_cast<pid_t>(head.pid));
      // Each list that has the process gives all of its memory.
      if (if_available(head.memory)) {
        process.memory = std::max(process.memory.value_or(Bytes()), Bytes{head.memory});
      }
    }
    break;
  }
  return status;
}

// Averages each process's samples since `newest`, and moves that on. The work of an MPS client is
// put down to its server, so a client without samples is not known to be idle.
Status add_samples(const Nvml& nvml, nvml::Handle handle, unsigned long long& newest,
                   const std::set<pid_t>& mps_clients, Processes& into) {
  std::vector<nvml::ProcessSample> samples;
  unsigned count = 0;
  const nvml::Code code = fill_growing(count, [&](unsigned* room) {
    samples.assign(*room, {});
    return nvml.call(nvml::kGetSamples, handle, samples.data(), room, newest);
  });
  if (code != nvml::kNotFound) TRY(nvml.check(nvml::kGetSamples.name, code));
  samples.resize(code == nvml::kSuccess ? count : 0);

  struct Sum {
    double percent = 0;
    unsigned count = 0;
  };
  std::map<pid_t, Sum> sums;
  for (const nvml::ProcessSample& sample : samples) {
    if (!is_pid(sample.pid)) continue;
    newest = std::max(newest, if_available(sample.timestamp).value_or(0));
    Sum& sum = sums[static_cast<pid_t>(sample.pid)];
    if (sample.sm > 100) continue;
    sum.percent += sample.sm;
    ++sum.count;
  }
  for (auto& [pid, process] : into) {
    // The driver omits idle processes.
    if (!sums.contains(pid) && !mps_clients.contains(pid)) process.utilization = 0;
  }
  for (const auto& [pid, sum] : sums) {
    if (sum.count > 0) into[pid].utilization = sum.percent / sum.count;
  }
  return {};
}

// Whether `result` holds an answer. The first fault of the device becomes its health note.
template <typename T>
bool answered(const Result<T>& result, Reading& reading) {
  if (!result && result.error().code != ENOTSUP && !reading.health) {
    reading.health = result.error().cause;
  }
  return static_cast<bool>(result);
}

template <typename T>
std::optional<double> thousandths(T figure) {
  return if_available(figure) ? std::optional(static_cast<double>(figure) / 1000) : std::nullopt;
}

void read_sensors(const Nvml& nvml, nvml::Handle card, Reading& reading) {
  unsigned small = 0;
  unsigned long long large = 0;
  if (answered(nvml.ask(nvml::kGetMilliwatts, card, &small), reading)) {
    reading.watts = thousandths(small);
  }
  if (answered(nvml.ask(nvml::kGetMillijoules, card, &large), reading)) {
    reading.joules = thousandths(large);
  }
  if (answered(nvml.ask(nvml::kGetTemperature, card, nvml::kDieSensor, &small), reading)) {
    reading.celsius = if_available(small);
  }
  const Status ecc =
      nvml.ask(nvml::kGetEccErrors, card, nvml::kUncorrectedErrors, nvml::kSinceDriverLoad, &large);
  if (answered(ecc, reading) && if_available(large).value_or(0) > 0 && !reading.health) {
    reading.health = counted(large, "uncorrected memory error");
  }
}

Processes read_lists(const Nvml& nvml, nvml::Handle handle, Reading& reading,
                     std::set<pid_t>& mps_clients) {
  Processes processes;
  for (const nvml::ProcessList list :
       {nvml::kGetComputeProcesses, nvml::kGetGraphicsProcesses, nvml::kGetMpsProcesses}) {
    const Status added = add_list(nvml, list, handle, processes, mps_clients);
    if (answered(added, reading)) {
      reading.lists_memory = true;
    } else if (added.error().code != ENOTSUP) {
      reading.lists_memory = false;
      return {};
    }
  }
  return processes;
}

}  // namespace

Result<std::vector<Reading>> NvmlReader::read(const std::set<std::string>& in_full) {
  // The instances of a MIG card come and go.
  if (!card_ || card_->mig) card_ = TRY(nvml_.card(index_));
  std::vector<Reading> readings;
  for (const NvmlUnit& unit : card_->mig ? card_->instances : std::vector<NvmlUnit>{*card_}) {
    Reading reading{.id = unit.uuid};
    std::set<pid_t> mps_clients;
    Processes processes = read_lists(nvml_, unit.handle, reading, mps_clients);
    if (in_full.contains(unit.uuid)) {
      const auto memory = nvml_.memory(unit.handle);
      if (answered(memory, reading)) reading.memory_used = memory->used;
      if (!card_->mig) {
        nvml::Utilization busy{};
        if (answered(nvml_.ask(nvml::kGetUtilization, unit.handle, &busy), reading) &&
            busy.gpu <= 100) {
          reading.utilization = busy.gpu;
        }
        reading.lists_utilization = answered(
            add_samples(nvml_, unit.handle, newest_sample_, mps_clients, processes), reading);
      }
      read_sensors(nvml_, card_->handle, reading);
    }
    for (auto& [pid, process] : processes) {
      process.pid = pid;
      reading.processes.push_back(process);
    }
    readings.push_back(std::move(reading));
  }
  return readings;
}

}  // namespace pinfold::device
