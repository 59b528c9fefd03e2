#include "proc/timed_read.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <memory>
#include <mutex>

#include "base/deferred_signals.h"
#include "base/fd.h"
#include "base/system_calls.h"
#include "base/text.h"

namespace pinfold::proc {
namespace {

using Work = std::function<void()>;

constexpr std::chrono::seconds kTimeout{5};

}  // namespace

// Shared by the thread and its caller, either of which may go first. It uses pthreads' own types,
// since glibc 2.28 can wait by the monotonic clock in no other way.
struct ThreadWork::Attempt {
  explicit Attempt(Work given) : work(std::move(given)) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&ending, &attributes);
  }

  bool ends_by(const timespec& deadline) {
    std::unique_lock lock(mutex);
    while (!ended && pthread_cond_timedwait(&ending, mutex.native_handle(), &deadline) == 0) {
    }
    return ended;
  }

  Work work;
  // It is handed over here, since a thread that frees memory first sets up a heap of its own.
  std::shared_ptr<Attempt> threads_share;
  std::mutex mutex;
  pthread_cond_t ending{};
  bool ended = false;
};

namespace {

using Attempt = ThreadWork::Attempt;

void* run_attempt(void* handed) {
  Attempt& attempt = *static_cast<Attempt*>(handed);
  const std::shared_ptr<Attempt> owned = std::move(attempt.threads_share);
  attempt.work();
  const std::lock_guard lock(attempt.mutex);
  attempt.ended = true;
  pthread_cond_signal(&attempt.ending);
  return nullptr;
}

std::optional<Process> by_name(pid_t pid) {
  auto seen = status(pid);
  if (!seen) return std::nullopt;
  return Process{pid, std::move(seen->ns_pids), printable(concat('[', seen->name, ']')),
                 seen->state};
}

}  // namespace

ThreadWork::ThreadWork(Work work) : attempt_(std::make_shared<Attempt>(std::move(work))) {
  attempt_->threads_share = attempt_;
  // The thread keeps this mask. The caller may be a daemon, whose signals are not ours to take.
  const DeferredSignals deferred;
  if (pthread_create(&thread_, nullptr, run_attempt, attempt_.get()) == 0) return;
  attempt_->threads_share.reset();
  attempt_.reset();
}

ThreadWork::~ThreadWork() {
  if (attempt_) pthread_detach(thread_);
}

bool ThreadWork::ends_within(Duration timeout) {
  if (!attempt_) return true;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const auto end = (std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec) + timeout).count();
  if (!attempt_->ends_by({end / 1'000'000'000, end % 1'000'000'000})) return false;
  pthread_join(thread_, nullptr);
  attempt_.reset();
  return true;
}

void try_for(std::chrono::seconds timeout, Work work) {
  ThreadWork(std::move(work)).ends_within(timeout);
}

std::vector<Process> describe_all(const std::vector<pid_t>& pids, bool frozen) {
  if (pids.empty()) return {};
  struct Findings {
    std::vector<std::optional<Process>> processes;
    std::atomic<size_t> done = 0;  // the thread no longer touches so many of them
  };
  const auto found = std::make_shared<Findings>();
  found->processes.resize(pids.size());
  try_for(kTimeout, [found, pids, frozen] {
    for (const pid_t pid : pids) {
      found->processes[found->done] = describe(pid, frozen).or_unknown();
      ++found->done;
    }
  });

  std::vector<Process> processes;
  for (const pid_t pid : pids) {
    const size_t index = processes.size();
    const auto process = index < found->done ? found->processes[index] : by_name(pid);
    processes.push_back(process.value_or(Process{pid, {pid}, "[exited]"}));
  }
  return processes;
}

Result<Identity> identify_holder(pid_t pid) {
  // A pid that nobody holds needs no thread, of which a dead job's fork bomb may have left none.
  if (kill(pid, 0) != 0 && errno == ESRCH) return os_error("find process", concat(pid));
  struct Finding {
    std::optional<Result<Identity>> identity;
    std::atomic<bool> done = false;
  };
  const auto found = std::make_shared<Finding>();
  try_for(kTimeout, [found, pid] {
    found->identity.emplace(identify(pid));
    found->done = true;
  });
  if (found->done) return std::move(*found->identity);
  return os_error(ETIMEDOUT, "read the start time of process", concat(pid));
}

bool may_be_alive(const Identity& process) {
  const auto now = identify_holder(process.pid);
  return now ? *now == process : now.error().code != ESRCH;
}

void signal_process(const Identity& process, int signal) {
  const Fd pidfd = open_pidfd(process.pid);
  if (identify_holder(process.pid).or_unknown() != process) return;
  if (pidfd) {
    signal_pidfd(pidfd, signal);
  } else {
    kill(process.pid, signal);
  }
}

}  // namespace pinfold::proc
