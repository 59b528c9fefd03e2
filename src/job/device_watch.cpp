#include "job/device_watch.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/json.h"
#include "cgroup/kill.h"
#include "cgroup/members.h"
#include "device/identifier.h"
#include "device/inventory.h"
#include "device/meter.h"
#include "device/release.h"
#include "job/control.h"
#include "job/device_files.h"
#include "job/job_changes.h"
#include "job/lifecycle.h"
#include "job/listing.h"

namespace pinfold::job {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestPause = 5min;
constexpr Duration kLongestRestart = 30s;
// The helper's pauses double from this up to sample_interval. NVML's own samples are no finer.
constexpr Duration kFirstPause = 200ms;

// What the helper says, each as a field without a value.
constexpr const char* kOnCard = "on-card";
constexpr const char* kOnNoCard = "on-no-card";
constexpr const char* kOverShare = "over-share";

// The configuration file may have changed since the job began, so the helper does not read it.
struct WatchSettings {
  Config config;
  JobId id;
  std::string run_id;
  bool follows_crash = false;
};

void to_json(Json& json, const WatchSettings& settings) {
  json = {{"job", to_string(settings.id)},
          {"run_id", settings.run_id},
          {"follows_crash", settings.follows_crash},
          {"state_dir", settings.config.state_dir},
          {"interval", settings.config.sample_interval},
          {"devices", settings.config.devices}};
}

void from_json(const Json& json, WatchSettings& settings) {
  settings.id = or_throw(JobId::parse(json.at("job").get<std::string>()));
  json.at("run_id").get_to(settings.run_id);
  json.at("follows_crash").get_to(settings.follows_crash);
  json.at("state_dir").get_to(settings.config.state_dir);
  json.at("interval").get_to(settings.config.sample_interval);
  json.at("devices").get_to(settings.config.devices);
}

// NVML lists every process of a card. DRM's clients are only found among the job's own.
void share_gpu_users(const Job& job, const std::vector<Device>& devices,
                     const std::vector<device::Reading>& readings) {
  if (std::ranges::any_of(devices, device::is_drm_card)) return;
  std::vector<pid_t> pids;
  for (const device::Reading& reading : readings) {
    for (const device::ProcessReading& process : reading.processes) pids.push_back(process.pid);
  }
  job.log_failure(save_gpu_users(job.host->store(), pids), "cannot save the list of GPU processes");
}

// A scheduler can give one card to several jobs, as Slurm does with shards. Only the jobs' records
// can tell: of DRM's clients we see only our own, and NVML misses a process between two samples.
class OtherGrants {
 public:
  OtherGrants(const Job& job, const std::vector<Device>& devices) : job_(job) {
    const Grant& grant = job.record().grant;
    for (const Device& device : devices) {
      if (!grant.gpu_memory && device::is_readable(device) && device.parent.empty() &&
          std::ranges::count(grant.devices, device.id) > 0) {
        watched_.insert(device.id);
      }
    }
  }

  const std::set<std::string>& devices() {
    if (watched_.empty()) return found_;
    if (!changes_.any_since_last_look(*job_.host)) return found_;
    found_.clear();
    for (const auto& other : records_of(*job_.host, list_jobs(*job_.host).value_or({}))) {
      for (const std::string& id : other.grant.devices) {
        if (other.id != job_.record().id && watched_.contains(id)) found_.insert(id);
      }
    }
    return found_;
  }

 private:
  const Job& job_;
  std::set<std::string> watched_;
  std::set<std::string> found_;
  JobChanges changes_;
};

void save_figures(const Job& job, const Directory& live, const device::Account& account) {
  const Status saved = save_account(live, account);
  // The directory goes when the job ends.
  if (!saved && saved.error().code != ENOENT) job.log_failure(saved, "cannot save its GPU figures");
}

Status sample_while_needed(const helper::Caller& caller, const Job& job, const Directory& live,
                           const std::vector<Device>& devices, device::Account account) {
  const Config& config = job.host->config();
  device::Meter meter("", config.devices, devices);
  device::Identifier identifier;
  OtherGrants others(job, devices);
  Duration last =
      std::max(job.record().started_uptime.value_or(0s), uptime() - config.sample_interval);
  Duration pause = std::min(kFirstPause, config.sample_interval);
  for (bool first = true;; first = false) {
    const std::vector<pid_t> pids = cgroup::processes(job.tree).value_or({});
    const std::vector<device::Reading> readings = meter.read(pids, account.device_ids());
    const Duration now = uptime();
    account.add(readings, identifier.identify(readings, pids), now - std::exchange(last, now),
                others.devices());
    account.sampled = now;
    share_gpu_users(job, devices, readings);

    const std::set<std::string> ids = account.device_ids();
    if (std::ranges::none_of(readings, [&](const auto& seen) { return ids.contains(seen.id); })) {
      return caller.send({kOnNoCard});
    }
    save_figures(job, live, account);
    if (first) TRY(caller.send({kOnCard}));
    if (account.over_share() && config.devices.over_share == device::OverShare::kill) {
      TRY(caller.send({kOverShare}));
    }
    if (caller.has_gone_by(now + pause)) return {};
    pause = std::min(pause * 2, config.sample_interval);
  }
}

}  // namespace

Status watch_devices(const helper::Caller& caller, const std::string& settings) {
  const auto [config, id, run_id, follows_crash] = TRY(decode<WatchSettings>(settings));
  const auto host = TRY(Host::open(config));
  // In this order, the directory cannot be a later run's.
  const Directory live = TRY(Directory::open(host->store().live_path(id)));
  const Job job = TRY(Job::open(*host, id, run_id));
  const std::vector<Device> devices = TRY(device::inventory(config.devices, config.state_dir));

  device::Account account =
      load_account(job).value_or(device::Account::open(job.record().grant, devices));
  account.note_unreadable(devices, follows_crash);
  if (!account.devices.empty()) save_figures(job, live, account);
  return sample_while_needed(caller, job, live, devices, std::move(account));
}

DeviceWatch::DeviceWatch(Job& job)
    : job_(job),
      uses_gpus_(!job.record().grant.devices.empty()),
      pause_(job.host->config().sample_interval),
      next_look_(uses_gpus_ ? 0s : uptime() + pause_) {}

void DeviceWatch::poll(bool has_run, const sample::Members& members) {
  if (!job_.progress().among_gpus) return;
  has_run_ = has_run_ || has_run;
  if (!helper_ && uptime() < next_look_) return;
  const std::optional<Fd> permit = device::driver_permit(job_.host->config().state_dir);
  if (!permit) return helper_.reset();
  if (helper_) return listen();
  if (uses_gpus_ || is_worth_a_look(members)) {
    job_.log_failure(start_helper(), "cannot sample its GPUs");
  }
  next_look_ = uptime() + pause_;
  pause_ = std::min(pause_ * 2, uses_gpus_ ? kLongestRestart : kLongestPause);
}

bool DeviceWatch::is_worth_a_look(const sample::Members& members) {
  if (!std::exchange(has_run_, false) && pause_ >= kLongestPause) return false;
  // No older than the last look, which was half a pause ago.
  const auto users = gpu_users(job_.host->store(), pause_ / 2);
  return !users || std::ranges::any_of(*users, [&](pid_t pid) { return members.contains(pid); });
}

Status DeviceWatch::start_helper() {
  const ledger::Record& record = job_.record();
  const WatchSettings settings{job_.host->config(), record.id, record.run_id, crashed_};
  helper_.emplace(TRY(helper::Process::start({device::kDevicesProgram, "watch", dump(settings)})));
  return {};
}

void DeviceWatch::listen() {
  while (helper_) {
    const auto news = helper_->read(Duration::zero());
    if (!news && news.error().code == ETIMEDOUT) return;
    crashed_ = !news;
    job_.log_failure(news, "the sampling of its GPUs has stopped");
    if (news && news->name == kOverShare) {
      if (!job_.record().grant.is_watched() && !cgroup::await_empty(job_.tree, {})) {
        job_.log_failure(send_signal(job_, SIGKILL, Outcome::failed),
                         "cannot kill it for passing its share of a GPU");
      }
      continue;
    }
    if (news) uses_gpus_ = news->name == kOnCard;
    if (!news || !uses_gpus_) helper_.reset();
  }
}

}  // namespace pinfold::job
