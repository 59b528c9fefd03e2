// pinfold-devices: the one program that calls into GPU drivers, so that their hangs and crashes
// are its own. Only Pinfold runs it.
//
//   survey SETTINGS   answers with NVIDIA's cards
//   watch SETTINGS    accounts for one job's use of the GPUs
//   stream SETTINGS   sends the agent readings of all of them
#include <unistd.h>

#include "base/json.h"
#include "base/log.h"
#include "device/nvidia.h"
#include "device/stream.h"
#include "helper/caller.h"
#include "job/device_watch.h"
#include "log/syslog.h"
#include "proc/oom_score.h"

namespace pinfold::cli {
namespace {

Status run_devices(const helper::Caller& caller, const std::vector<std::string>& arguments) {
  const std::string command = arguments.size() == 3 ? arguments[1] : "";
  if (command == "survey") {
    const auto settings = TRY(decode<device::Settings>(arguments[2]));
    return caller.send({helper::kValue, dump(device::list_nvidia_cards("", settings))});
  }
  if (command == "watch") return job::watch_devices(caller, arguments[2]);
  if (command == "stream") return device::stream_readings(caller, arguments[2]);
  return Error{"this program is run by Pinfold itself"};
}

}  // namespace
}  // namespace pinfold::cli

int main(int argc, char** argv) {
  using namespace pinfold;
  const helper::Caller caller;
  proc::become_last_oom_victim();
  log::to_syslog();
  const Status status = cli::run_devices(caller, {argv, argv + argc});
  if (!status) {
    caller.answer(status.error()).ignore();
    write_all(STDERR_FILENO, "pinfold-devices: " + status.error().text() + '\n', "").ignore();
  }
  // Exit handlers would wait for a thread that is stuck in the driver.
  _exit(status ? 0 : 1);
}
