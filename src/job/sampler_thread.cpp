#include "job/sampler_thread.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/deferred_signals.h"
#include "sample/pace.h"

namespace pinfold::job {
namespace {

constexpr Duration kLongestStop = std::chrono::milliseconds(300);

}  // namespace

SamplerThread::SamplerThread(Job& job)
    : job_(job),
      first_sample_(sample::Pace(job.host->config().sample_interval).next(uptime(), false)) {}

SamplerThread::~SamplerThread() {
  stop();
  if (thread_) pthread_join(*thread_, nullptr);
}

Duration SamplerThread::due() const {
  if (thread_) return Duration::max();
  return without_thread_ ? without_thread_->due() : first_sample_;
}

void SamplerThread::poll() {
  if (uptime() < due()) return;
  const Status started = start();
  if (started) return without_thread_.reset();
  if (!without_thread_) {
    job_.log_failure(started, "a disk that hangs could delay its time limit");
    without_thread_.emplace(job_);
  }
  without_thread_->sample();
}

void SamplerThread::unpark_soon() const {
  if (thread_) send(our_socket_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void SamplerThread::stop() {
  without_thread_.reset();
  if (!our_socket_) return;
  const Fd socket = std::move(our_socket_);
  shutdown(socket.get(), SHUT_WR);
  if (thread_) static_cast<void>(await(socket.get(), POLLIN, uptime() + kLongestStop));
}

Status SamplerThread::start() {
  // A lock belongs to an open file, so with a journal of its own the thread is like any process.
  its_job_ = TRY(Job::open(*job_.host, job_.record().id, job_.record().run_id));
  its_job_.last_spawned = job_.last_spawned;
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return os_error("make a socket");
  }
  our_socket_ = Fd(ends[0]);
  its_socket_ = Fd(ends[1]);
  const auto run = [](void* self) -> void* {
    auto& sampling = *static_cast<SamplerThread*>(self);
    sampling.sample_until_stopped();
    shutdown(sampling.its_socket_.get(), SHUT_WR);
    return nullptr;
  };
  // The thread keeps this mask.
  const DeferredSignals deferred;
  pthread_t thread{};
  if (const int code = pthread_create(&thread, nullptr, run, this); code != 0) {
    return os_error(code, "start a thread");
  }
  thread_ = thread;
  return {};
}

void SamplerThread::sample_until_stopped() {
  Sampler sampler(its_job_);
  while (true) {
    sampler.sample();
    while (await(its_socket_.get(), POLLIN, sampler.due())) {
      char requests[64];
      if (recv(its_socket_.get(), requests, sizeof requests, 0) <= 0) return;
      // The progress is safe where it is, and each later save tries again.
      if (const auto lock = its_job_.lock_running()) its_job_.unpark().ignore();
    }
  }
}

}  // namespace pinfold::job
