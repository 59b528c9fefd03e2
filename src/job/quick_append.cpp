#include "job/quick_append.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/system_calls.h"
#include "base/text.h"
#include "helper/disk_work.h"
#include "job/spool_turn.h"
#include "report/spool.h"

namespace pinfold::job {

struct QuickAppend::Shared {
  Shared(const Config& config, std::string_view line)
      : turn_path(concat(config.state_dir, '/', kSpoolTurnFile)),
        spool_path(concat(config.spool_dir, '/', report::kSpoolFile)),
        text(concat(line, '\n')) {}

  void append() {
    constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC;
    Fd turn(open(turn_path.c_str(), kFlags));
    if (!turn || !try_turn_at_spool(turn.get())) return;
    const Fd file(open(spool_path.c_str(), kFlags | O_APPEND));
    struct stat status {};
    char last = 0;
    if (!file || flock(file.get(), LOCK_EX | LOCK_NB) != 0 || fstat(file.get(), &status) != 0 ||
        pread(file.get(), &last, 1, status.st_size - 1) != 1 || last != '\n') {
      return;
    }
    outcome = Outcome::unknown;
    if (pwrite(file.get(), text.data(), text.size(), status.st_size) != std::ssize(text)) {
      if (ftruncate(file.get(), status.st_size) == 0) outcome = Outcome::not_written;
      return;
    }
    unlock_file(file.get());
    turn.close();
    if (fdatasync(file.get()) == 0) outcome = Outcome::stored;
  }

  [[gnu::noinline]] void be_child(pid_t parent) {
    child = getpid();
    if (is_too_late || !helper::die_with(parent)) return;
    prctl(PR_SET_NAME, helper::kDiskWorkerName);
    close_from(0, Closing::now);
    append();
  }

  [[gnu::noinline]] void run() {
    const pid_t parent = getpid();
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    const pid_t born = vfork();
    if (born == 0) {
      be_child(parent);
      _exit(0);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (born < 0) return;
    if (child.exchange(0) != born) {
      // Under valgrind and qemu-user the child has memory of its own, and so can tell us nothing.
      outcome = Outcome::unknown;
      child = born;
    }
    waitpid(born, nullptr, 0);
  }

  const std::string turn_path;
  const std::string spool_path;
  const std::string text;
  std::atomic<Outcome> outcome = Outcome::not_written;
  // Each side sets one of these and then reads the other, so a child is killed or does not begin.
  std::atomic<pid_t> child = 0;
  std::atomic<bool> is_too_late = false;
};

QuickAppend::QuickAppend(const Config& config, std::string_view line)
    : config_(config),
      shared_(std::make_shared<Shared>(config, line)),
      thread_([shared = shared_] { shared->run(); }) {
  // The new thread may be queued on our CPU. Then the flush would begin only when we wait for it.
  sched_yield();
}

Result<QuickAppend::Outcome> QuickAppend::wait() {
  if (thread_.ends_within(config_.disk_timeout)) return shared_->outcome.load();
  shared_->is_too_late = true;
  if (const pid_t child = shared_->child; child > 0) kill(child, SIGKILL);
  return helper::no_answer_from(spool_as_named(config_), config_.disk_timeout);
}

}  // namespace pinfold::job
