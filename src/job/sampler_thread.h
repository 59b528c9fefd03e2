// Runs a job's Sampler in a thread, with a Job of its own. A sample writes to the state directory,
// and on a disk that hangs not even SIGKILL ends that wait. So the thread that passes on signals
// and enforces the time limit takes no sample. Most very short jobs end before the thread begins.
#pragma once

#include <pthread.h>

#include <optional>

#include "base/fd.h"
#include "base/result.h"
#include "base/units.h"
#include "job/job.h"
#include "job/sampler.h"

namespace pinfold::job {

class SamplerThread {
 public:
  explicit SamplerThread(Job& job);
  SamplerThread(const SamplerThread&) = delete;
  SamplerThread& operator=(const SamplerThread&) = delete;
  // Waits for the thread, and so for the disk.
  ~SamplerThread();

  // The uptime at which poll() next has work.
  [[nodiscard]] Duration due() const;
  // Starts the thread. For as long as none can be had, it takes each sample itself.
  void poll();
  // Has the thread bring parked progress to the journal.
  void unpark_soon() const;
  // Ends the sampling, and waits only a moment for a sample that is under way.
  void stop();

 private:
  Status start();
  void sample_until_stopped();

  Job& job_;
  Duration first_sample_;
  // These two are the thread's, once it runs.
  Job its_job_;
  Fd its_socket_;
  Fd our_socket_;
  std::optional<pthread_t> thread_;
  std::optional<Sampler> without_thread_;
};

}  // namespace pinfold::job
