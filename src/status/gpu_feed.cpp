#include "status/gpu_feed.h"

#include <algorithm>
#include <cerrno>
#include <thread>

#include "device/inventory.h"

namespace pinfold::status {

std::vector<device::Reading> GpuFeed::newest(Duration timeout) {
  if (auto gpus = device::readable_gpus(config_.devices, config_.state_dir); gpus != gpus_) {
    gpus_ = std::move(gpus);
    stream_.reset();
    readings_.clear();
  }
  if (gpus_.empty()) return {};
  if (const Status outcome = read_newest(timeout); !outcome && outcome.error().code != EAGAIN) {
    stream_.reset();
    readings_ = device::failed_readings(gpus_, outcome.error());
    if (outcome.error().code == ECANCELED) readings_.clear();  // released, which is no fault
  }
  return readings_;
}

// Ends with EAGAIN once it has the newest round.
Status GpuFeed::read_newest(Duration timeout) {
  if (!stream_)
    stream_.emplace(
        TRY(device::Stream::start(config_.devices, config_.state_dir, gpus_, interval_)));
  while (true) readings_ = TRY(stream_->next(readings_.empty() ? uptime() + timeout : Duration()));
}

std::vector<device::Reading> read_gpus_once(const Config& config) {
  constexpr std::chrono::milliseconds kInterval{500};
  GpuFeed feed(config, kInterval);
  // The stream gives up on a silent helper by itself.
  std::vector<device::Reading> readings = feed.newest(std::chrono::days(1));
  // Slow cards can take turns at being late.
  const Duration deadline = uptime() + config.devices.driver_timeout + 6 * kInterval;
  while (std::ranges::any_of(readings, &device::Reading::late) && uptime() < deadline) {
    std::this_thread::sleep_for(kInterval);
    readings = feed.newest({});
  }
  return readings;
}

}  // namespace pinfold::status
