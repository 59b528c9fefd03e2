#include "delivery/deliverer.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/file_lock.h"
#include "base/text.h"
#include "cgroup/waiting.h"
#include "helper/process.h"
#include "helper/programs.h"

namespace pinfold::delivery {
namespace {

using namespace std::chrono_literals;

constexpr const char* kLock = "lock";

struct flock byte_of(Role role) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(role), .l_len = 1};
}

}  // namespace

Status enqueue(const Config& config, std::string_view line) {
  if (!config.delivery.has_target()) return {};
  const report::Report report = TRY(report::decode(line));
  return TRY(Outbox::open(config.spool_dir)).waiting.put(report, line);
}

Status check_directory_answers(const Config& config, helper::Access access) {
  const std::string& path = config.delivery.directory;
  return path.empty() ? Status() : check_answers(kDirectoryName, path, access, config.disk_timeout);
}

bool has_deliverer(const Outbox& outbox) {
  const auto file = outbox.top.open_file(kLock, O_RDONLY);
  auto byte = byte_of(Role::deliverer);
  return file && fcntl(file->get(), F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}

Status start_deliverer(const Config& config) {
  if (!config.delivery.has_target()) return {};
  const auto outbox = Outbox::open_existing(config.spool_dir);
  if (!outbox) return outbox.error().code == ENOENT ? Status() : outbox.error();
  // A deliverer looks once more after giving up its role, so what was put before this is seen.
  if (has_deliverer(*outbox) || !TRY(outbox->has_work())) return {};
  const auto started = helper::call({helper::kToolsProgram, "deliverer", "--background",
                                     "--config=" + config.file, "--spool-dir", config.spool_dir},
                                    1min);
  return started ? Status() : started.error().during("cannot start the delivery of reports");
}

Result<Fd> take_role(const Outbox& outbox, Role role, Duration patience) {
  // While a deliverer waits for a frozen spool without its role, each job that ends starts another.
  Fd file = TRY(role == Role::deliverer ? open_lock_file(outbox.top, kLock)
                                        : outbox.top.open_file(kLock, O_RDWR | O_CREAT));
  int code = 0;
  const auto is_answered = [&] {
    auto byte = byte_of(role);
    code = fcntl(file.get(), F_OFD_SETLK, &byte) == 0 ? 0 : errno == EACCES ? EAGAIN : errno;
    return code != EAGAIN;
  };
  for (bool has_moved = !is_answered() && patience > Duration{}; has_moved;) {
    const std::string oldest = outbox.waiting.oldest();
    has_moved = !cgroup::back_off_until(is_answered, uptime() + patience) &&
                outbox.waiting.oldest() != oldest;
  }
  if (code == 0) return file;
  if (code != EAGAIN) return os_error(code, "lock the outbox in", outbox.top.path());
  return Error{concat("another process works on the outbox in ", outbox.top.path(),
                      ", and delivers nothing"),
               "see 'pinfold doctor delivery'", EAGAIN};
}

}  // namespace pinfold::delivery
