#include "helper/disk_work.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/deferred_signals.h"
#include "base/log.h"
#include "base/system_calls.h"
#include "base/text.h"
#include "proc/timed_read.h"

namespace pinfold::helper {
namespace {

constexpr const char* kLogField = "log";

void send_to_parent(const Field& field) {
  write_all(STDOUT_FILENO, encode({field}), "the reply").ignore();
}

}  // namespace

Error no_answer_from(std::string_view place, Duration timeout) {
  return {concat(place, " has not answered for ", format_duration(timeout)),
          "if its file system is frozen, thaw it with 'fsfreeze --unfreeze'; otherwise check its "
          "disk or server",
          ETIMEDOUT};
}

// Whoever takes over from a parent that has died must not meet a rival.
bool die_with(pid_t parent) {
  return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

DiskWork::DiskWork(std::string place, Duration timeout, Work work, IfLate if_late)
    : place_(std::move(place)), timeout_(timeout), work_(std::move(work)), if_late_(if_late) {
  auto pipe = make_pipe();
  if (!pipe) return;
  // The child keeps this mask, so none of a daemon's handlers runs there.
  const DeferredSignals deferred;
  const pid_t parent = getpid();
  child_ = fork();
  if (child_ == 0) be_child(parent, pipe->writer.get());
  answers_ = std::move(pipe->reader);
}

DiskWork::~DiskWork() {
  dismiss();
}

void DiskWork::be_child(pid_t parent, int pipe) const {
  if (if_late_ == IfLate::kill && !die_with(parent)) _exit(1);
  prctl(PR_SET_NAME, kDiskWorkerName);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(pipe, stream);
  close_from(STDERR_FILENO + 1, Closing::now);
  // Another thread of the parent may have held the log's mutex at the fork.
  log::set_writer([](log::Level, const std::string& line) { send_to_parent({kLogField, line}); });
  // An exception must not unwind into the caller's code, which would then run twice.
  [&]() noexcept {
    const Status status = work_(send_to_parent);
    send_to_parent(status ? Field{kDone} : to_field(status.error()));
  }();
  _exit(0);
}

Status DiskWork::wait(const OnField& on_field) {
  if (!result_) result_ = child_ < 0 ? work_(on_field) : read_answer(on_field);
  // One that has answered is reaped later, when it has had the time to exit.
  if (!has_answered_) dismiss();
  return *result_;
}

Status DiskWork::read_answer(const OnField& on_field) {
  std::string unread;
  Duration deadline = uptime() + timeout_;
  while (await(answers_.get(), POLLIN, deadline)) {
    char buffer[4096];
    const ssize_t count = TEMP_FAILURE_RETRY(read(answers_.get(), buffer, sizeof buffer));
    if (count <= 0) return Error{concat("the process that worked on ", place_, " has died")};
    unread.append(buffer, count);
    const size_t whole = unread.rfind('\n') + 1;
    for (const Field& field : decode(std::string_view(unread).substr(0, whole))) {
      has_answered_ = field.name == kDone || field.name == kError;
      if (has_answered_) return field.name == kDone ? Status() : to_error(field);
      if (field.name == kLogField) {
        log::warning(field.value);
      } else {
        on_field(field);
        deadline = uptime() + timeout_;
      }
    }
    unread.erase(0, whole);
  }
  return no_answer_from(place_, timeout_);
}

void DiskWork::dismiss() {
  const pid_t child = std::exchange(child_, -1);
  // A daemon that we are a part of may have reaped it, and then the pid is no longer its own.
  if (child < 0 || waitpid(child, nullptr, WNOHANG) != 0) return;
  if (has_answered_ || if_late_ == IfLate::kill) kill(child, SIGKILL);
  const auto reap = [child] { TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0)); };
  has_answered_ ? reap() : proc::try_for(std::chrono::seconds(0), reap);
}

}  // namespace pinfold::helper
