// Reading about processes whose user is not trusted. With a file system that never answers, a
// process can make the reader of its command line or its start time wait for ever.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "proc/process.h"

namespace pinfold::proc {

// Work in a thread that may be left behind, so it must own all that it uses. Where no thread can be
// had, it is not done.
class ThreadWork {
 public:
  explicit ThreadWork(std::function<void()> work);
  ThreadWork(const ThreadWork&) = delete;
  ThreadWork& operator=(const ThreadWork&) = delete;
  ~ThreadWork();

  // False if the thread is still at work after `timeout`.
  bool ends_within(Duration timeout);

  struct Attempt;

 private:
  std::shared_ptr<Attempt> attempt_;  // while there is a thread to join or to leave
  pthread_t thread_{};
};

// The same, waited for at once.
void try_for(std::chrono::seconds timeout, std::function<void()> work);

// describe() for each of `pids`, in their order and within a few seconds. Those whose command line
// has not come by then are only named, and those that have exited are "[exited]".
[[nodiscard]] std::vector<Process> describe_all(const std::vector<pid_t>& pids,
                                                bool frozen = false);

// identify() for a pid that anyone may hold by now. ETIMEDOUT if no answer has come in time.
Result<Identity> identify_holder(pid_t pid);
// False only where that is certain.
[[nodiscard]] bool may_be_alive(const Identity& process);
// Never hits a later process that has the same pid.
void signal_process(const Identity& process, int signal);

}  // namespace pinfold::proc
