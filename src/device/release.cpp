#include "device/release.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <thread>

#include "base/text.h"
#include "device/driver_helper.h"
#include "proc/daemon.h"
#include "proc/process.h"

namespace pinfold::device {
namespace {

constexpr const char* kReleaseFile = "gpus-released.lock";
constexpr Duration kPause = std::chrono::milliseconds(100);

template <class Condition>
bool comes_true(Duration patience, const Condition& condition) {
  const Duration deadline = uptime() + patience;
  while (!condition()) {
    if (uptime() >= deadline) return false;
    std::this_thread::sleep_for(kPause);
  }
  return true;
}

// One that has been killed holds the driver until its last thread has ended.
std::vector<std::string> driver_helpers() {
  std::vector<std::string> pids;
  for (const pid_t pid : proc::all_pids()) {
    const proc::ProcessStatus status = proc::status(pid).value_or({});
    const bool has_ended = status.state == 'Z' && status.threads == 1;
    if (status.name == kDevicesProgram && !has_ended) pids.push_back(concat(pid));
  }
  return pids;
}

}  // namespace

std::optional<Fd> driver_permit(const std::string& state_dir) {
  // The file is missing until the first release, and closed to ordinary users.
  Fd file(open(concat(state_dir, '/', kReleaseFile).c_str(), O_RDONLY | O_CLOEXEC));
  if (file && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return std::nullopt;
  return file;
}

bool gpus_are_released(const std::string& state_dir) {
  return !driver_permit(state_dir);
}

Error released_error() {
  return {.cause = "'pinfold release-gpus' is running", .code = ECANCELED};
}

Result<FileLock> release_gpus(const Directory& state, Duration patience) {
  Fd file = TRY(open_lock_file(state, kReleaseFile));
  // A holder may be waiting for the driver, so the timeout is one that gets nobody killed.
  auto lock = FileLock::take(std::move(file), state.path_of(kReleaseFile),
                             {.timeout = 4 * patience, .at_most = patience});
  std::vector<std::string> left;
  const auto have_let_go = [&] { return (left = driver_helpers()).empty(); };
  // The pause is for a helper whose start saw no file.
  std::this_thread::sleep_for(kPause);
  if (!comes_true(lock ? patience : Duration::zero(), have_let_go)) {
    return Error{concat(kDevicesProgram, " still holds the GPUs after ", format_duration(patience),
                        " (pid ", join(left, ", "), ')'),
                 "end the command or job that started it; if it is stuck in the driver, reboot",
                 EBUSY};
  }
  if (lock) return lock;
  return lock.error().with_remedy(
      "if that is another 'pinfold release-gpus', wait until it has ended");
}

}  // namespace pinfold::device
