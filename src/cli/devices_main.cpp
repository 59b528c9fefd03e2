// pinfold-devices: the one program that calls into GPU drivers, so that their hangs and crashes
// are its own. Only Pinfold runs it, through device::Probe.
//
//   survey SETTINGS   answers with NVIDIA's cards
//   watch ORDERS      accounts for one job's use of the GPUs
//   stream ORDERS     sends the agent readings of all of them
#include <unistd.h>

#include "base/fd.h"
#include "base/json.h"
#include "device/nvidia.h"
#include "device/stream.h"
#include "job/device_watch.h"

namespace pinfold::cli {
namespace {

// Not standard output, where a driver's library may print.
Status answer(const Json& json) {
  return write_all(STDIN_FILENO, dump(json) + '\n', "the caller");
}

Status run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 3 && arguments[1] == "survey") {
    return answer(device::list_nvidia_cards("", TRY(decode<device::Settings>(arguments[2]))));
  }
  if (arguments.size() == 3 && arguments[1] == "watch") return job::watch_devices(arguments[2]);
  if (arguments.size() == 3 && arguments[1] == "stream")
    return device::stream_readings(arguments[2]);
  return Error{"this program is run by Pinfold itself"};
}

}  // namespace
}  // namespace pinfold::cli

int main(int argc, char** argv) {
  const pinfold::Status status = pinfold::cli::run({argv, argv + argc});
  if (!status) {
    pinfold::write_all(STDERR_FILENO, "pinfold-devices: " + status.error().text() + '\n', "")
        .ignore();
  }
  // Exit handlers would wait for a thread that is stuck in the driver.
  _exit(status ? 0 : 1);
}
