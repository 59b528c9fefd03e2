#include "job/spool_turn.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/directory.h"
#include "base/file_lock.h"
#include "helper/disk_work.h"

namespace pinfold::job {
namespace {

// A lock's length is the second of uptime at which it was taken. So others can tell a writer
// that is stuck, and no disk is written to say so.
struct flock turn_from_now() {
  const auto now = std::chrono::ceil<std::chrono::seconds>(uptime());
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = now.count()};
}

}  // namespace

std::string spool_as_named(const Config& config) {
  return "spool_dir " + config.spool_dir;
}

bool try_turn_at_spool(int file) {
  auto turn = turn_from_now();
  return fcntl(file, F_OFD_SETLK, &turn) == 0;
}

Result<Fd> take_turn_at_spool(const Config& config) {
  const auto state = Directory::ensure_for_owner(config.state_dir, 0755);
  if (!state) return Fd();
  auto file = open_lock_file(*state, kSpoolTurnFile);
  // A state_dir that is full or read-only must not keep reports from the spool.
  if (!file) return Fd();

  auto ours = turn_from_now();
  auto theirs = ours;
  if (fcntl(file->get(), F_OFD_GETLK, &theirs) == 0 && theirs.l_type != F_UNLCK) {
    // Both are rounded up, so the last second may have only just begun.
    const Duration held = std::chrono::seconds(ours.l_len - theirs.l_len - 1);
    if (held >= config.disk_timeout) return helper::no_answer_from(spool_as_named(config), held);
  }
  // Unlike the wait for a frozen file system, SIGKILL ends this one.
  TEMP_FAILURE_RETRY(fcntl(file->get(), F_OFD_SETLKW, &ours));
  // The time in the queue must not count against us. This only makes our lock longer.
  static_cast<void>(try_turn_at_spool(file->get()));
  return file;
}

}  // namespace pinfold::job
