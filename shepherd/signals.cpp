#include "shepherd/signals.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"

namespace pinfold::shepherd {
namespace {

constexpr int kMostReapedAtOnce = 64;

bool is_job_control_stop(int signal) {
  return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

// Stops, so that the shell above us sees it, and returns when we are continued.
void stop_by(int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &one, nullptr);
  sigprocmask(SIG_BLOCK, &one, nullptr);
}

void pass_on(const siginfo_t& received, pid_t task, bool shares_terminal) {
  const int signal = received.si_signo;
  if (received.si_code != SI_KERNEL) {
    // Our own failed writes raise signals that are not the task's.
    if (received.si_pid != getpid()) kill(task, signal);
  } else if (shares_terminal) {
    // The task has had it too, except that a hang-up goes to the session's leader alone.
    if ((signal == SIGHUP || signal == SIGCONT) && getsid(0) == getpid()) kill(task, signal);
  } else if (signal == SIGTSTP) {
    // The kernel drops SIGTSTP for a group that has no parent in its session.
    kill(-task, SIGSTOP);
    stop_by(signal);
    kill(-task, SIGCONT);
  } else if (!is_job_control_stop(signal)) {
    kill(-task, signal);
  }
}

// A job can make orphans faster than we reap them, and must not keep us from its time limit so.
std::optional<Exit> reap(pid_t task, bool shares_terminal) {
  std::optional<Exit> exit;
  for (int reaped = 0; reaped < kMostReapedAtOnce; ++reaped) {
    int status = 0;
    const pid_t pid = waitpid(-1, &status, WNOHANG | (shares_terminal ? WUNTRACED : 0));
    if (pid <= 0) return exit;
    if (pid != task) continue;
    exit = exit_of(status);
    if (WIFSTOPPED(status) && is_job_control_stop(WSTOPSIG(status))) stop_by(WSTOPSIG(status));
  }
  raise(SIGCHLD);  // for the rest
  return exit;
}

}  // namespace

Signals::Signals() {
  sigfillset(&all_);
  sigprocmask(SIG_BLOCK, &all_, &original_);
  // Were it ignored, as a caller may have left it, the task's status would be thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void Signals::catch_up(pid_t task) {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGINT, SIGQUIT, SIGHUP}) sigaddset(&endings, signal);
  const timespec now{};
  for (int signal = 0; (signal = sigtimedwait(&endings, nullptr, &now)) > 0;) kill(task, signal);
}

std::optional<Exit> Signals::wait(pid_t task, bool shares_terminal, Duration deadline,
                                  Hooks* hooks) const {
  do {
    const timespec timeout = time_until(deadline);
    siginfo_t received{};
    const int signal = sigtimedwait(&all_, &received, &timeout);
    if (signal == SIGCHLD) {
      if (const auto exit = reap(task, shares_terminal)) return exit;
    } else if (signal > 0) {
      if (hooks != nullptr) hooks->on_signal(signal);
      pass_on(received, task, shares_terminal);
      if (hooks != nullptr) break;
    }
  } while (uptime() < deadline);
  return std::nullopt;
}

bool has_terminal() {
  return static_cast<bool>(Fd(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)));
}

void reap_orphans() {
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
}

}  // namespace pinfold::shepherd
