// Two of Slurm's settings need a process that stays with a job for as long as its extern step runs.
//
// With PrologFlags=RunInJob, Slurm runs no plugin's epilog. The extern step cannot run ours, since
// it is inside the cgroup that the epilog empties. So the attendant runs it when that step is gone.
//
// With namespace/linux, every step but the extern one runs in the job's own namespaces. It has
// other pids there, and may have none of root's powers over the host. So such a step's helper
// passes its command line through a socket to the attendant, which runs it in the host's
// namespaces.
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/log.h"
#include "base/system_calls.h"
#include "base/text.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/note.h"
#include "helper/process.h"
#include "proc/daemon.h"
#include "proc/process.h"
#include "proc/timed_read.h"

namespace pinfold::slurm {
namespace {

constexpr Duration kLongestEvent = std::chrono::minutes(5);

// By way of the open directory, since a socket's path has at most 107 bytes.
Status use_relay_address(int (*use)(int, const sockaddr*, socklen_t), const Fd& socket,
                         const Directory& notes, uint32_t job) {
  sockaddr_un address{.sun_family = AF_UNIX};
  concat("/proc/self/fd/", notes.fd(), '/', file_of(job, Mark::relay))
      .copy(address.sun_path, sizeof address.sun_path - 1);
  if (use(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return {};
  return os_error("use the socket", notes.path_of(file_of(job, Mark::relay)));
}

Result<Fd> open_relay(const Directory& notes, uint32_t job) {
  TRY(notes.remove_file(file_of(job, Mark::relay)));
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // Our umask leaves the socket writable by root alone.
  TRY(use_relay_address(bind, listener, notes, job));
  if (listen(listener.get(), SOMAXCONN) != 0) return os_error("listen for the job's steps");
  return listener;
}

// The request is the helper's arguments, with a null byte between them.
Result<helper::Reply> run_request(const Fd& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != 0) {
    return Error{"only root can speak for a step", "", EPERM};
  }
  const std::string request = TRY(read_all(connection.get(), "a step's request"));
  const std::vector<std::string_view> arguments = split(request, '\0');
  std::vector<std::string> command(arguments.begin(), arguments.end());
  command.push_back(concat("--slurmstepd=", TRY(proc::status(peer.pid)).parent));
  return helper::call(helper_command(std::move(command)), kLongestEvent);
}

// In a process of its own, so that no step waits for another.
void serve_step(const Fd& listener) {
  const Fd connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!connection || fork() != 0) return;
  close(listener.get());
  std::signal(SIGCHLD, SIG_DFL);
  const Result<helper::Reply> reply = run_request(connection);
  helper::Reply fields = reply ? *reply : helper::Reply();
  fields.push_back(reply ? helper::Field{helper::kDone} : helper::to_field(reply.error()));
  write_all(connection.get(), helper::encode(fields), "the reply").ignore();
  _exit(0);
}

void serve_while_alive(const proc::Identity& extern_step, const Fd& listener) {
  const Fd ending = open_pidfd(extern_step.pid);
  std::signal(SIGCHLD, SIG_IGN);
  while (proc::may_be_alive(extern_step)) {
    pollfd waits[] = {{.fd = listener.get(), .events = POLLIN},
                      {.fd = ending.get(), .events = POLLIN}};
    // Before Linux 5.3 there is no pidfd to wait on.
    poll(waits, std::size(waits), ending ? -1 : 1000);
    if (waits[0].revents != 0) serve_step(listener);
    if (waits[1].revents != 0) break;
  }
  std::signal(SIGCHLD, SIG_DFL);
}

void run_epilog(const Event& event, pid_t extern_step) {
  std::vector<std::string> command = event.arguments;
  command.front() = "epilog";
  command.push_back(concat("--slurmstepd=", extern_step));
  // The helper logs its own error.
  const auto reply = helper::call(helper_command(std::move(command)), kLongestEvent);
  if (!reply) return;
  for (const std::string& line : from_fields(*reply).for_admin) log::error(line);
}

// From a step's namespaces the attendant cannot be seen or signalled, so it is only named.
Status await_attendant(const Fd& connection, const std::string& name) {
  using namespace std::chrono_literals;
  // Before the plugin gives up on us, since its message could name only us.
  const Duration deadline = uptime() + kLongestEvent - 10s;
  if (await(connection.get(), POLLIN, uptime() + 15s)) return {};
  log::notice("still waiting for " + name);
  if (await(connection.get(), POLLIN, deadline)) return {};
  return os_error(ETIMEDOUT, "get an answer from", name)
      .with_remedy("if that process is stopped, continue it with 'kill -CONT'");
}

}  // namespace

Result<Reply> attend(const job::Host& host, const Event& event) {
  TRY(leave_job_cgroups(host));
  const proc::Identity extern_step = TRY(proc::identify(event.supervisor()));
  const Fd listener = event.relay ? TRY(open_relay(TRY(notes_of(host)), event.job)) : Fd();
  const pid_t attendant = fork();
  if (attendant < 0) return os_error("start a process for the job");
  if (attendant > 0) return Reply{};

  // The plugin waits for its socket to close.
  for (const int fd : {STDERR_FILENO, helper::kSocketFd}) dup2(STDIN_FILENO, fd);
  serve_while_alive(extern_step, listener);
  if (event.run_in_job) run_epilog(event, extern_step.pid);
  _exit(0);
}

Result<Reply> ask_attendant(const Directory& notes, const Event& event) {
  const Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  TRY(use_relay_address(connect, connection, notes, event.job));
  TRY(write_all(connection.get(), join(event.arguments, std::string_view("\0", 1)), "the request"));
  shutdown(connection.get(), SHUT_WR);
  const std::string name = concat("'pinfold-slurm attend' of job ", event.job);
  TRY(await_attendant(connection, name));
  const helper::Reply fields = helper::decode(TRY(read_all(connection.get(), "the reply")));
  if (!fields.empty() && fields.back().name == helper::kDone) return from_fields(fields);
  if (!fields.empty() && fields.back().name == helper::kError) return to_error(fields.back());
  return Error{name + " ended without an answer"};
}

Result<std::vector<pid_t>> host_pids_of_tasks(const Event& event) {
  std::vector<pid_t> tasks;
  for (const pid_t pid : proc::all_pids()) {
    const auto status = proc::status(pid);
    if (!status || status->parent != event.supervisor()) continue;
    if (std::ranges::count(event.tasks, status->ns_pids.back()) > 0) tasks.push_back(pid);
  }
  if (tasks.size() == event.tasks.size()) return tasks;
  return Error{"cannot find the step's tasks from outside the job's PID namespace", "", ESRCH};
}

}  // namespace pinfold::slurm
