#include "execd_plugin/slurm/master/rpc.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "execd_plugin/slurm/reply.h"
#include "helper/process.h"
#include "helper/programs.h"
#include "proc/blocker.h"

namespace pinfold::slurm {

std::string text_in(const RpcWords& words, std::string_view name) {
  const auto word = words.find(name);
  return word == words.end() ? "" : word->second;
}

std::optional<Timestamp> time_in(const RpcWords& words, std::string_view name) {
  const auto count = number_in(words, name);
  return count > 0U ? std::optional(Timestamp(std::chrono::seconds(*count))) : std::nullopt;
}

Status Rpc::start(const std::string& slurm_conf) {
  std::vector<std::string> command{helper::program_path(kRpcProgram)};
  if (access(command[0].c_str(), X_OK) != 0) {
    return os_error("run", command[0]).with_remedy(kBuildThePlugin);
  }
  if (!slurm_conf.empty()) command.push_back(slurm_conf);
  errors_ = Fd(memfd_create("errors", MFD_CLOEXEC));
  int ends[2];
  if (!errors_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return os_error("make a socket for", kRpcProgram);
  }
  socket_ = Fd(ends[0]);
  const Fd theirs(ends[1]);
  const std::vector<char*> arguments = c_strings(command);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) return os_error("run", command[0]);
  if (pid_ > 0) return {};

  // It keeps our signal mask, since a job's signals can reach it as they reach us.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(1);
  dup2(theirs.get(), STDIN_FILENO);
  dup2(errors_.get(), STDOUT_FILENO);
  dup2(errors_.get(), STDERR_FILENO);
  close(helper::kSocketFd);
  execv(arguments[0], arguments.data());
  _exit(1);
}

Rpc::~Rpc() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

// The loader's, or libslurm's.
Error Rpc::last_words() const {
  const std::string text = reread(errors_.get(), "its errors").value_or("");
  const std::string said = join(split(trim(text), '\n'), " ");
  return {concat(kRpcProgram, " has ended", said.empty() ? "" : ": ", printable(said, 512)),
          "run 'pinfold doctor slurm'"};
}

Result<std::vector<RpcWords>> Rpc::exchange(const RpcWords& request) const {
  TRY(started_);
  std::string text;
  for (const auto& [name, value] : request) text += concat(name, '=', value.c_str(), '\0');
  if (!write_all(socket_.get(), text + '\0', kRpcProgram)) return last_words();

  // With this in front, an empty answer ends as any other does.
  text = '\0';
  while (!text.ends_with(std::string_view("\0\0", 2))) {
    // libslurm gives up sooner by itself, and the plugin waits five minutes for us.
    if (!proc::await_child(pid_, socket_.get(), POLLIN, uptime() + std::chrono::minutes(4))) {
      const Error silence = proc::no_answer_from_child(pid_, kRpcProgram);
      kill(pid_, SIGKILL);  // a late answer would be taken for the next request's
      return silence;
    }
    char buffer[4096];
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket_.get(), buffer, sizeof buffer));
    if (count <= 0) return last_words();
    text.append(buffer, count);
  }
  std::vector<RpcWords> answer(1);
  for (const std::string_view word : split(text, '\0')) {
    const size_t sign = word.find('=');
    if (sign == std::string_view::npos) continue;
    if (word.starts_with("record=")) answer.emplace_back();
    answer.back().emplace(word.substr(0, sign), word.substr(sign + 1));
  }
  return answer;
}

Result<std::vector<RpcWords>> Rpc::ask(std::string_view action, const RpcWords& request) const {
  auto answer = exchange(request);
  if (answer && !answer->front().contains("error")) return answer;
  const bool is_gone = answer && text_in(answer->front(), "gone") == "1";
  return make_error(is_gone ? ErrorKind::gone : ErrorKind::master_silent,
                    concat("cannot ", action, ": ",
                           answer ? text_in(answer->front(), "error") : answer.error().text()));
}

Result<RpcWords> Rpc::call(std::string_view action, const RpcWords& request) const {
  return TRY(ask(action, request)).front();
}

Result<std::vector<RpcWords>> Rpc::list(std::string_view action, const RpcWords& request) const {
  std::vector<RpcWords> items = TRY(ask(action, request));
  items.erase(items.begin());
  return items;
}

}  // namespace pinfold::slurm
