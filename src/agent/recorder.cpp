#include "agent/recorder.h"

#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/log.h"
#include "device/inventory.h"
#include "device/release.h"
#include "device/stream.h"
#include "job/job_by_pid.h"
#include "job/job_changes.h"
#include "job/listing.h"

namespace pinfold::agent {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLookForGpusEvery = 1min;
// A round of readings can be this late, on a busy host or for a slow card.
constexpr Duration kLateness = 10s;

// A helper that was stuck in a driver when it was killed dies later. Other threads reap their own.
// Returns whether any of this thread's is still there.
bool reap_helpers() {
  pid_t reaped = 0;
  while ((reaped = waitpid(-1, nullptr, WNOHANG | __WNOTHREAD)) > 0) {
  }
  return reaped == 0;
}

std::vector<Device> find_gpus(const Config& config) {
  reap_helpers();
  return device::readable_gpus(config.devices, config.state_dir, device::Retry::yes);
}

bool are_idle(const std::vector<device::Reading>& readings, const Occupancy& occupancy) {
  return std::ranges::none_of(readings, [&](const device::Reading& reading) {
    return reading.late || !reading.processes.empty() || reading.utilization > 0 ||
           occupancy.granted.contains(reading.id);
  });
}

// The live jobs' records, read again only when a job has come or gone.
class LiveJobs {
 public:
  explicit LiveJobs(const job::Host& host) : host_(host) {}

  Occupancy occupancy(const std::vector<device::Reading>& readings) {
    refresh();
    Occupancy occupancy{.granted = granted_};
    for (const device::Reading& reading : readings) {
      for (const device::ProcessReading& process : reading.processes) {
        if (const auto id = job_by_pid_.holder_of(process.pid)) {
          occupancy.processes[process.pid] = runs_[*id];
        }
      }
    }
    return occupancy;
  }

 private:
  void refresh() {
    if (!changes_.any_since_last_look(host_)) return;
    granted_.clear();
    job_by_pid_ = {};
    runs_.clear();
    const auto ids = job::list_jobs(host_);
    log::if_failed(ids, "listing the jobs");
    if (!ids) return;
    for (const auto& record : job::records_of(host_, *ids)) {
      const JobRun run{record.id, record.run_id, record.uid};
      for (const std::string& device : record.grant.devices) granted_[device].push_back(run);
      job_by_pid_.add(record);
      runs_[record.id] = run;
    }
  }

  const job::Host& host_;
  job::JobChanges changes_;
  std::map<std::string, std::vector<JobRun>> granted_;
  job::JobByPid job_by_pid_;
  std::map<JobId, JobRun> runs_;
};

}  // namespace

void Recorder::run(const Config& config) {
  for (Duration pause = 1s;; pause = std::min(pause * 2, kLookForGpusEvery)) {
    const Duration began = uptime();
    const std::vector<Device> gpus = find_gpus(config);
    const auto host = job::Host::open(config);
    const Status followed = gpus.empty() ? Status() : host ? follow(**host, gpus) : host.error();
    if (uptime() > began + kLookForGpusEvery) pause = 1s;
    if (!followed && followed.error().code == ECANCELED) {
      while (device::gpus_are_released(config.state_dir)) std::this_thread::sleep_for(1s);
      pause = 1s;
    } else if (!followed) {
      log::warning("cannot read the GPUs: " + followed.error().text());
      add(device::failed_readings(gpus, followed.error()), {}, pause);
    }
    std::this_thread::sleep_for(pause);
  }
}

// Returns when the GPUs are no longer these. While they are all idle, NVML is loaded only for one
// round a minute, so that an admin can reset a card. That round stands for the rest of the minute.
Status Recorder::follow(const job::Host& host, const std::vector<Device>& gpus) {
  const Config& config = host.config();
  std::optional<device::Stream> stream;
  std::vector<device::Reading> readings;
  bool may_rest = !std::ranges::all_of(gpus, device::is_drm_card);
  Duration rested_since{};
  LiveJobs live_jobs(host);
  std::optional<Duration> last;
  do {
    bool resting = false;
    for (const Duration look = uptime() + kLookForGpusEvery; uptime() < look;) {
      if (resting) {
        std::this_thread::sleep_for(config.sample_interval);
        if (device::gpus_are_released(config.state_dir)) return device::released_error();
      } else {
        if (!stream) {
          stream.emplace(TRY(device::Stream::start(config.devices, config.state_dir, gpus,
                                                   config.sample_interval)));
        }
        readings = TRY(stream->next());
      }
      const Duration now = uptime();
      const Occupancy occupancy = live_jobs.occupancy(readings);
      add(readings, occupancy, last ? now - *last : config.sample_interval);
      last = now;
      resting = may_rest && are_idle(readings, occupancy);
      if (!resting || !stream) continue;
      stream.reset();
      rested_since = now;
    }
    // A card that hangs would otherwise keep one more helper each minute.
    if (!stream && uptime() > rested_since + kLateness && reap_helpers()) may_rest = false;
  } while (find_gpus(config) == gpus);
  return {};
}

void Recorder::add(const std::vector<device::Reading>& readings, const Occupancy& occupancy,
                   Duration span) {
  const std::lock_guard lock(mutex_);
  newest_ = uptime();
  grace_ = 2 * span + kLateness;
  readings_ = readings;
  history_.add(readings, occupancy, newest_, span);
}

std::vector<device::Reading> Recorder::newest() const {
  const std::lock_guard lock(mutex_);
  return uptime() < newest_ + grace_ ? readings_ : std::vector<device::Reading>();
}

Period Recorder::recall(const std::string& device, Duration period) const {
  const std::lock_guard lock(mutex_);
  // Periods end at the last reading, so that one shorter than sample_interval is not empty.
  const Duration now = uptime();
  return history_.recall(device, now < newest_ + grace_ ? newest_ : now, period);
}

}  // namespace pinfold::agent
