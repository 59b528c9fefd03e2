#include "device/stream.h"

#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "device/inventory.h"
#include "device/meter.h"
#include "device/release.h"
#include "proc/daemon.h"

namespace pinfold::device {
namespace {

using namespace std::chrono_literals;
using StreamSettings = std::tuple<Settings, std::vector<Device>, Duration>;

}  // namespace

Result<Stream> Stream::start(const Settings& settings, const std::string& state_dir,
                             const std::vector<Device>& devices, Duration interval) {
  const std::optional<Fd> permit = driver_permit(state_dir);
  if (!permit) return released_error();
  return Stream(TRY(helper::Process::start({kDevicesProgram, "stream",
                                            dump(StreamSettings(settings, devices, interval))})),
                state_dir, interval + settings.driver_timeout + 30s);
}

Result<std::vector<Reading>> Stream::next(Duration deadline) {
  if (gpus_are_released(state_dir_)) return released_error();
  const Duration overdue = last_ + timeout_;
  auto line = read_value(process_, std::min(deadline, overdue));
  if (!line && line.error().code == ETIMEDOUT && uptime() < overdue) {
    return Error{.cause = "the next round has not come yet", .code = EAGAIN};
  }
  last_ = uptime();
  return decode<std::vector<Reading>>(TRY(std::move(line)));
}

std::vector<Reading> failed_readings(const std::vector<Device>& devices, const Error& failure) {
  std::vector<Reading> readings;
  readings.reserve(devices.size());
  for (const Device& device : devices) readings.push_back({device.id, failure.text()});
  return readings;
}

Status stream_readings(const helper::Caller& caller, const std::string& argument) {
  const auto [settings, devices, interval] = TRY(decode<StreamSettings>(argument));
  std::set<std::string> ids;
  for (const Device& device : devices) ids.insert(device.id);
  const bool has_drm = std::ranges::any_of(devices, is_drm_card);
  Meter meter("", settings, devices);
  for (Duration due = uptime(); !caller.has_gone_by(due);) {
    due = uptime() + interval;
    const Json readings = meter.read(has_drm ? proc::all_pids() : std::vector<pid_t>(), ids);
    TRY(caller.send({helper::kValue, dump(readings)}));
  }
  return {};
}

}  // namespace pinfold::device
