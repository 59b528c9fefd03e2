#include "helper/process.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <tuple>

#include "base/deferred_signals.h"
#include "base/log.h"
#include "base/system_calls.h"
#include "base/text.h"
#include "helper/input_file.h"
#include "helper/programs.h"
#include "proc/blocker.h"

namespace pinfold::helper {
namespace {

using namespace std::chrono_literals;

constexpr Duration kAnnounceAfter = 15s;

using Streams = std::array<Fd, kSocketFd + 1>;

// While the result lives, fork() in other threads waits. A daemon's child that does not exec would
// keep the helper's end of the socket open, and we would not see the helper die.
std::unique_lock<std::mutex> hold_back_forks() {
  static std::mutex gate;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { gate.lock(); }, [] { gate.unlock(); }, [] { gate.unlock(); });
  return std::unique_lock(gate);
}

// What the child does between vfork and exec. It returns only on failure, with errno set.
void become_helper(const char* program, char* const* arguments, const Streams& streams) {
  // Signals are blocked, so none of the caller's handlers can run in its memory meanwhile.
  for (int number = 1; number < NSIG; ++number) std::ignore = std::signal(number, SIG_DFL);
  for (int target = 0; target <= kSocketFd; ++target) {
    if (dup2(streams[target].get(), target) < 0) return;
  }
  close_from(kSocketFd + 1, Closing::now);
  if (setsid() < 0 || chdir("/") != 0) return;
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  const char* const environment[] = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin", nullptr};
  execve(program, arguments, const_cast<char* const*>(environment));
}

// posix_spawn could neither close descriptors nor change directory before glibc 2.34, and fork
// would copy the page tables of a daemon that has loaded libpinfold.so. Gives 0 or an errno.
[[gnu::noinline]] int run_program(pid_t& pid, const char* program, char* const* arguments,
                                  const Streams& streams) {
  const DeferredSignals deferred;
  volatile int failure = 0;
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const pid_t child = vfork();
  if (child == 0) {
    become_helper(program, arguments, streams);
    failure = errno;
    _exit(127);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  if (child < 0) return errno;
  if (failure != 0) waitpid(child, nullptr, 0);
  pid = child;
  return failure;
}

// /dev/null stands in for a descriptor that is not given.
Result<pid_t> spawn(const Command& command, const Fd& input, const Fd& errors, const Fd& socket) {
  const std::string program = program_path(command.front());
  const Fd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!nothing) return os_error("run", program);
  // They are copied first, since a caller with closed standard streams may have them at 0, 1 or 2.
  const Fd* const sources[] = {input ? &input : &nothing, &nothing, errors ? &errors : &nothing,
                               socket ? &socket : &nothing};
  Streams streams;
  for (int target = 0; target <= kSocketFd; ++target) {
    streams[target] = Fd(fcntl(sources[target]->get(), F_DUPFD_CLOEXEC, kSocketFd + 1));
    if (!streams[target]) return os_error("run", program);
  }
  pid_t pid = 0;
  const int code = run_program(pid, program.c_str(), c_strings(command).data(), streams);
  if (code == 0) return pid;
  return os_error(code, "run", program).with_remedy(code == ENOENT ? "install Pinfold again" : "");
}

Result<Reply> read_reply(Process& process, Duration deadline) {
  for (Reply reply;;) {
    Field field = TRY(process.read(deadline));
    if (field.name == kDone) return reply;
    reply.push_back(std::move(field));
  }
}

}  // namespace

Result<Process> Process::start(const Command& command) {
  return start(command, Fd(), Fd());
}

Result<Process> Process::start(const Command& command, const Fd& input, const Fd& errors) {
  std::string name = command.size() > 1 ? concat(command[0], ' ', command[1]) : command[0];
  const auto no_forks = hold_back_forks();
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return os_error("make a socket for", name);
  }
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const pid_t pid = TRY(spawn(command, input, errors, theirs));
  return Process(std::move(name), pid, std::move(ours));
}

Process::~Process() {
  stop(50ms);
}

void Process::stop(Duration time_to_die) {
  // Only a child that nobody has reaped is sure to own its pid, and its process group, still.
  siginfo_t ignored{};
  const Fd socket = std::move(socket_);
  if (!socket || waitid(P_PID, pid_, &ignored, WEXITED | WNOHANG | WNOWAIT) != 0) return;
  kill(-pid_, SIGKILL);
  const Duration deadline = uptime() + time_to_die;
  static_cast<void>(await(socket.get(), POLLRDHUP, deadline));
  while (waitpid(pid_, nullptr, WNOHANG) == 0 && uptime() < deadline) usleep(200);
}

Result<Field> Process::read(Duration deadline) {
  const bool is_waiting = deadline > uptime();
  size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    if (!proc::await_child(pid_, socket_.get(), POLLIN, deadline) ||
        unread_.size() > kMaxFileSize) {
      // A caller that only looks for news does so often, and needs no reasons.
      return is_waiting ? proc::no_answer_from_child(pid_, name_)
                        : os_error(ETIMEDOUT, "get an answer from", name_);
    }
    char buffer[16384];
    const ssize_t count = TEMP_FAILURE_RETRY(::read(socket_.get(), buffer, sizeof buffer));
    if (count <= 0) return Error{.cause = name_ + " ended without an answer", .code = EPIPE};
    unread_.append(buffer, count);
    end = unread_.find('\n', unread_.size() - count);
  }
  Field field = decode_line(std::string_view(unread_).substr(0, end));
  unread_.erase(0, end + 1);
  if (field.name != kError) return field;
  has_failed_ = true;
  return to_error(field);
}

std::optional<int> Process::reap() {
  socket_.close();
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)) != pid_) return std::nullopt;
  return status;
}

Result<Reply> call(const Command& command, Duration timeout, std::string_view input) {
  // For the words of a helper that cannot reply, such as the loader's about a missing library.
  const Fd errors(memfd_create("errors", MFD_CLOEXEC));
  if (!errors) return os_error("run", command.front());
  const Fd file = input.empty() ? Fd() : TRY(input_file(input));
  Process process = TRY(Process::start(command, file, errors));
  const Duration deadline = uptime() + timeout;
  const Duration patience = uptime() + kAnnounceAfter;
  if (patience < deadline &&
      !proc::await_child(process.pid_, process.socket_.get(), POLLIN, patience)) {
    log::notice(concat("still waiting for ", process.name_, " (process ", process.pid_,
                       "), for at most ", format_duration(timeout)));
  }
  Result<Reply> reply = read_reply(process, deadline);
  const bool has_answered = reply || process.has_failed_;
  // A helper closes its socket as it exits, or as it goes on without us.
  if (!proc::await_child(process.pid_, process.socket_.get(), POLLRDHUP, deadline)) {
    process.stop(1s);
    return reply;
  }

  const std::optional<int> status = process.reap();
  if (has_answered) return reply;
  std::string cause = reply.error().cause;
  if (status && WIFSIGNALED(*status)) cause += concat(", by signal ", WTERMSIG(*status));
  const std::string words(trim(reread(errors.get(), "its errors").value_or("")));
  return Error{words.empty() ? cause : concat(cause, ": ", printable(words, 1024))};
}

Status start_and_forget(const Command& command) {
  TRY(spawn(command, Fd(), Fd(), Fd()));
  return {};
}

}  // namespace pinfold::helper
