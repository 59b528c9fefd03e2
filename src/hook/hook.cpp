// The only file that includes Boost.Process, so that its traps are handled once.
#include "hook/hook.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/process/v2.hpp>
#include <csignal>

#include "base/fd.h"
#include "base/text.h"

namespace pinfold::hook {
namespace {

namespace process = boost::process::v2;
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

// As a file, input needs no writer that could block or take a SIGPIPE.
Result<Fd> input_file(std::string_view input) {
  Fd file(memfd_create("input", MFD_CLOEXEC));
  if (!file) return os_error("make a file for a program's input");
  TRY(write_all(file.get(), input, "a program's input"));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

// What Boost.Process calls between fork and exec.
struct Isolation {
  std::array<Fd, 3> streams;
  int descriptor_limit = static_cast<int>(std::min(sysconf(_SC_OPEN_MAX), 1L << 20));

  template <typename... Ignored>
  process::error_code on_exec_setup(Ignored&&... /*launch*/) const {
    for (int target = 0; target < 3; ++target) {
      if (dup2(streams[target].get(), target) < 0) return {errno, process::system_category()};
    }
    if (setsid() < 0 || chdir("/") != 0) return {errno, process::system_category()};
    // Nobody else would hold it to its timeout.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < NSIG; ++number) std::ignore = std::signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    // Marked and not closed, since one of them brings back exec's errno. Needs Linux 5.11.
    if (close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) != 0) {
      for (int fd = 3; fd < descriptor_limit; ++fd) fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    return {};
  }

  // The library would call exit, and so run our exit handlers a second time.
  template <typename... Ignored>
  void on_exec_error(Ignored&&... /*launch*/) const {
    _exit(127);
  }
};

Result<pid_t> launch(const Call& call, const Isolation& isolation) {
  const std::vector<std::string> environment = with_path(call.environment);
  const std::string program = TRY(locate(call.command.front(), environment.front().substr(5)));
  const std::vector<std::string> arguments(call.command.begin() + 1, call.command.end());
  const std::vector<char*> variables = c_strings(environment);

  process::posix::default_launcher launcher;
  launcher.env = variables.data();
  process::error_code error;
  try {
    boost::asio::io_context context;
    // Detached, or its destructor would wait without bound for a program that hangs in the kernel.
    launcher(context.get_executor(), error, program, arguments, isolation).detach();
  } catch (const std::exception& thrown) {
    // Without pidfds (before Linux 5.3) it throws although the program runs.
    if (launcher.pid <= 0) return Error{concat("cannot run ", program, ": ", thrown.what())};
  }
  if (!error) return launcher.pid;
  if (launcher.pid > 0) TEMP_FAILURE_RETRY(waitpid(launcher.pid, nullptr, 0));
  return os_error(error.value(), "run", program);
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
  const Fd ending(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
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
  const Fd input = TRY(input_file(call.input));
  const pid_t pid =
      TRY(launch(call, {{above_standard_streams(input), above_standard_streams(output_pipe.writer),
                         above_standard_streams(errors_pipe.writer)}}));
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
