// The only file that includes Boost.Process, so that its traps are handled once.
#include "hook/hook.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/version.hpp>
#include <csignal>
#include <utility>

#include "base/fd.h"
#include "base/system_calls.h"
#include "base/text.h"
#include "helper/input_file.h"
#include "proc/oom_score.h"

// Its first interface is the one that every release from 1.74 has. It has moved in 1.86.
#if BOOST_VERSION < 108600
#include <boost/process/child.hpp>
#include <boost/process/error.hpp>
#include <boost/process/extend.hpp>
namespace boost_process = boost::process;
#else
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/error.hpp>
#include <boost/process/v1/extend.hpp>
namespace boost_process = boost::process::v1;
#endif

namespace pinfold::hook {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kSystemPath = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// The first PATH is the one that counts.
std::vector<std::string> with_path(std::vector<std::string> environment) {
  const auto others =
      std::stable_partition(environment.begin(), environment.end(),
                            [](const std::string& entry) { return entry.starts_with("PATH="); });
  if (others == environment.begin()) environment.emplace(environment.begin(), kSystemPath);
  return environment;
}

Result<std::string> locate(const std::string& name, std::string_view path) {
  if (name.find('/') != std::string::npos) return name;
  for (const std::string_view directory : split(path, ':')) {
    std::string program = concat(directory, '/', name);
    if (directory.starts_with('/') && access(program.c_str(), X_OK) == 0) return program;
  }
  return Error{concat("cannot find ", quote(name), " in ", path), "give its full path", ENOENT};
}

// A caller with closed standard streams is handed 0, 1 or 2, which the child overwrites.
Fd above_standard_streams(const Fd& fd) {
  return Fd(fcntl(fd.get(), F_DUPFD_CLOEXEC, 3));
}

// What Boost.Process calls around its fork and exec.
struct Isolation : boost_process::extend::handler {
  std::array<Fd, 3> streams;
  std::vector<char*> arguments;
  std::vector<char*> variables;
  std::string_view oom_score = proc::oom_score_for_others();

  // Given to the library as text, an argument in quotes would lose them.
  template <typename Executor>
  void on_setup(Executor& executor) {
    executor.exe = arguments.front();
    executor.cmd_line = arguments.data();
    executor.env = variables.data();
  }

  template <typename Executor>
  void on_exec_setup(Executor& executor) const {
    if (isolate()) return;
    executor.set_error(std::error_code(errno, std::system_category()), "setup failed");
    _exit(127);
  }

  // The library does not wait for a child whose exec has failed.
  template <typename Executor>
  void on_error(Executor& executor, const std::error_code& /*error*/) const {
    if (executor.pid > 0) TEMP_FAILURE_RETRY(waitpid(executor.pid, nullptr, 0));
  }

  [[nodiscard]] bool isolate() const {
    for (int target = 0; target < 3; ++target) {
      if (dup2(streams[target].get(), target) < 0) return false;
    }
    if (setsid() < 0 || chdir("/") != 0) return false;
    // A caller that may not change its score has not lowered it either.
    if (!oom_score.empty()) std::ignore = proc::set_oom_score(oom_score);
    // Nobody else would hold it to its timeout.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < NSIG; ++number) std::ignore = std::signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    // Not closed at once, since one of them brings back exec's errno.
    close_from(3, Closing::at_exec);
    return true;
  }
};

Result<pid_t> launch(const Call& call, std::array<Fd, 3> streams) {
  const std::vector<std::string> environment = with_path(call.environment);
  std::vector<std::string> command = call.command;
  command.front() = TRY(locate(command.front(), environment.front().substr(5)));
  Isolation isolation{{}, std::move(streams), c_strings(command), c_strings(environment)};

  std::error_code error;
  boost_process::child child(isolation, error);
  if (error) return os_error(error.value(), "run", command.front());
  // Or its destructor would wait without bound for a program that hangs in the kernel.
  child.detach();
  return child.id();
}

// One of the program's output streams. It is read past the limit, so that the program never blocks.
struct Capture {
  Fd reader;
  size_t limit;
  std::string text = {};
  bool truncated = false;

  // One read empties a pipe of the usual size.
  void read_some() {
    if (!reader || !await(reader.get(), POLLIN, Duration::zero())) return;
    std::array<char, 65536> buffer{};
    const ssize_t count = TEMP_FAILURE_RETRY(read(reader.get(), buffer.data(), buffer.size()));
    if (count <= 0) return reader.close();
    const size_t kept = std::min<size_t>(count, limit - text.size());
    text.append(buffer.data(), kept);
    truncated |= std::cmp_less(kept, count);
  }
};

// False if the program still runs at `deadline`.
bool collect(pid_t pid, Duration deadline, Capture& output, Capture& errors, Outcome& outcome) {
  const Fd ending = open_pidfd(pid);
  while (true) {
    int status = 0;
    const pid_t ended = waitpid(pid, &status, WNOHANG);
    output.read_some();
    errors.read_some();
    if (ended == pid && WIFEXITED(status)) outcome.code = WEXITSTATUS(status);
    if (ended == pid && WIFSIGNALED(status)) outcome.signal = WTERMSIG(status);
    if (ended != 0) return true;

    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - uptime());
    if (left <= 0ms) return false;
    std::array<pollfd, 3> watched{{{ending.get(), POLLIN, 0},
                                   {output.reader.get(), POLLIN, 0},
                                   {errors.reader.get(), POLLIN, 0}}};
    poll(watched.data(), watched.size(),
         static_cast<int>(std::min(left, ending ? 60'000ms : 10ms).count()));
  }
}

}  // namespace

Result<Outcome> run(const Call& call) {
  if (call.command.empty()) return Error{.cause = "no program is named", .code = EINVAL};
  Pipe output_pipe = TRY(make_pipe());
  Pipe errors_pipe = TRY(make_pipe());
  const Fd input = TRY(helper::input_file(call.input));
  const pid_t pid =
      TRY(launch(call, {above_standard_streams(input), above_standard_streams(output_pipe.writer),
                        above_standard_streams(errors_pipe.writer)}));
  output_pipe.writer.close();
  errors_pipe.writer.close();

  Capture output{std::move(output_pipe.reader), call.limit};
  Capture errors{std::move(errors_pipe.reader), call.limit};
  Outcome outcome;
  if (!collect(pid, uptime() + call.timeout, output, errors, outcome)) {
    kill(-pid, SIGKILL);
    collect(pid, uptime() + 5s, output, errors, outcome);
    outcome = {.timed_out = true};
  }
  outcome.truncated = output.truncated;
  outcome.output = std::move(output.text);
  outcome.errors = std::move(errors.text);
  return outcome;
}

Error failure(const Call& call, const Outcome& outcome) {
  std::string cause = printable(call.command.front());
  if (outcome.timed_out) {
    cause += concat(" was killed after ", format_duration(call.timeout));
  } else if (outcome.code) {
    cause += concat(" exited with status ", *outcome.code);
  } else if (outcome.signal) {
    cause += concat(" died of signal ", *outcome.signal);
  } else {
    cause += " ended with a status that is lost, since SIGCHLD is ignored";
  }
  const std::string_view complaint = trim(outcome.errors);
  if (!complaint.empty()) cause += concat(": ", printable(complaint, 512));
  return {.cause = cause, .code = outcome.timed_out ? ETIMEDOUT : 0};
}

Result<std::string> output_of(const Call& call) {
  Outcome outcome = TRY(run(call));
  if (!outcome.succeeded()) return failure(call, outcome);
  if (outcome.truncated) return os_error(EFBIG, "read the output of", call.command.front());
  return std::move(outcome.output);
}

}  // namespace pinfold::hook
