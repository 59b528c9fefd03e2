#include "shepherd/spawn.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "cgroup/leaf.h"
#include "proc/affinity.h"
#include "proc/blocker.h"
#include "proc/oom_score.h"

namespace pinfold::shepherd {
namespace {

constexpr const char* kRun = "run";
constexpr Duration kLongestEntry = std::chrono::seconds(30);

// What the child tells its parent: that it is inside the job, or the step that failed.
struct Message {
  const char* failed_to = nullptr;  // a literal, which has the same address in both
  int code = 0;
};

// All that the child needs, made beforehand, since it may not allocate.
struct Setup {
  std::vector<char*> arguments;
  std::vector<char*> environment;
  proc::AffinityMask affinity;
  std::string_view oom_score;  // empty to keep the inherited one
  const proc::Account* user;
  std::optional<std::pair<uid_t, gid_t>> effective_ids;
  const sigset_t& mask;
  bool own_session;
  const scratch::View& private_view;
};

std::vector<std::string> environment_for(const Task& task, std::map<std::string, std::string> set) {
  if (task.user) {
    set["HOME"] = task.user->home;
    set["USER"] = set["LOGNAME"] = task.user->name;
  }
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view entry = *variable;
    if (!set.contains(std::string(entry.substr(0, entry.find('='))))) variables.emplace_back(entry);
  }
  for (const auto& [name, value] : set) variables.push_back(concat(name, '=', value));
  return variables;
}

bool take_effective_ids(const std::pair<uid_t, gid_t>& ids) {
  return syscall(SYS_setresgid, -1, ids.second, -1) == 0 &&
         syscall(SYS_setresuid, -1, ids.first, -1) == 0;
}

// These two return the step that failed, with errno set.
const char* enter(const cgroup::Entrance& entrance, const Setup& setup) {
  if (!entrance.finish_entering()) return "enter the job's cgroup";
  if (!setup.affinity.apply(0)) return "set the task's CPUs";
  if (!setup.oom_score.empty() && !proc::set_oom_score(setup.oom_score))
    return "set the task's OOM score";
  if (setup.own_session && setsid() < 0) return "give the task a session";
  return setup.private_view.enter();
}

const char* take_identity(const Setup& setup) {
  if (setup.user != nullptr && !become(*setup.user)) return "become the task's user";
  if (setup.effective_ids && !take_effective_ids(*setup.effective_ids))
    return "take the scheduler's ids";
  return nullptr;
}

void tell(int parent, Message message) {
  static_cast<void>(!write(parent, &message, sizeof message));
}

// Only async-signal-safe calls from here on.
[[noreturn]] void run_child(const cgroup::Entrance& entrance, Setup& setup, int parent) {
  const char* failed_to = enter(entrance, setup);
  // The parent waits for this with the job's lock, so it comes before the user can stop us.
  tell(parent, {failed_to, errno});
  if (failed_to != nullptr) _exit(125);
  if (failed_to = take_identity(setup); failed_to != nullptr) {
    tell(parent, {failed_to, errno});
    _exit(125);
  }
  sigprocmask(SIG_SETMASK, &setup.mask, nullptr);
  environ = setup.environment.data();
  execvp(setup.arguments[0], setup.arguments.data());
  const int code = errno;
  tell(parent, {kRun, code});
  _exit(code == ENOENT ? 127 : 126);
}

// Nothing, from a child that was killed before it spoke.
Message listen(const Fd& child) {
  Message message;
  const ssize_t size = TEMP_FAILURE_RETRY(read(child.get(), &message, sizeof message));
  return size == sizeof message ? message : Message{};
}

Error explain(Error error) {
  if (error.code == EAGAIN) return error.with_remedy("give the job a higher --pids");
  if (error.code != EACCES) return error;
  return error.with_remedy(
      "on cgroup v2 a user must start beneath the cgroup root: see pinfold-setup-cgroups --enter");
}

}  // namespace

// Raw calls, since libc's would signal the threads of a parent that it does not know we have left.
bool become(const proc::Account& user) {
  return syscall(SYS_setgroups, user.groups.size(), user.groups.data()) == 0 &&
         syscall(SYS_setresgid, user.gid, user.gid, user.gid) == 0 &&
         syscall(SYS_setresuid, user.uid, user.uid, user.uid) == 0;
}

Status check_can_become(const std::optional<proc::Account>& user) {
  if (!user || geteuid() == 0 || user->uid == geteuid()) return {};
  return Error{concat("only root can run a job as ", quote(user->name)), "leave out --user", EPERM};
}

Error run_without_job(const Task& task, const sigset_t& mask) {
  const std::vector<std::string> environment = environment_for(task, {});
  const scratch::View host;
  const Setup setup{.affinity = proc::AffinityMask(),
                    .user = task.user && geteuid() == 0 ? &*task.user : nullptr,
                    .effective_ids = task.effective_ids,
                    .mask = mask,
                    .private_view = host};
  if (!proc::restore_oom_score()) return os_error("set the task's OOM score");
  if (const char* failed_to = take_identity(setup)) return os_error(failed_to);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  execvpe(task.command.front().c_str(), c_strings(task.command).data(),
          c_strings(environment).data());
  return os_error(kRun, quote(task.command.front()));
}

Result<Child> Child::spawn(const Task& task, const job::TaskSetup& wanted,
                           cgroup::Entrance& entrance, const sigset_t& mask, bool shares_terminal) {
  const std::vector<std::string> environment = environment_for(task, wanted.environment);
  Setup setup{c_strings(task.command),
              c_strings(environment),
              proc::AffinityMask(wanted.affinity),
              wanted.oom_score,
              task.user && geteuid() == 0 ? &*task.user : nullptr,
              task.effective_ids,
              mask,
              !shares_terminal,
              wanted.private_view};

  Message message;
  do {
    Pipe pipe = TRY(make_pipe());
    Child child;
    child.pid_ = entrance.fork_inside();
    if (child.pid_ < 0) return explain(os_error("start a process in the job's cgroup"));
    if (child.pid_ == 0) run_child(entrance, setup, pipe.writer.get());
    pipe.writer.close();
    child.messages_ = std::move(pipe.reader);
    if (!proc::await_child(child.pid_, child.messages_.get(), POLLIN, uptime() + kLongestEntry)) {
      const Error silence = proc::no_answer_from_child(child.pid_, "the new task");
      kill(child.pid_, SIGKILL);
      return silence;
    }
    message = listen(child.messages_);
    if (message.failed_to == nullptr) return child;
    kill(child.pid_, SIGKILL);  // it is about to exit, but may be stopped
    waitpid(child.pid_, nullptr, 0);
  } while (entrance.try_moving_instead(message.code));
  return explain(os_error(message.code, message.failed_to));
}

std::optional<Error> Child::exec_failure(const Task& task) const {
  const Message message = await(messages_.get(), POLLIN, {}) ? listen(messages_) : Message{};
  if (message.failed_to == nullptr) return std::nullopt;
  if (message.failed_to != kRun) {
    return os_error(message.code, message.failed_to)
        .with_remedy("run Pinfold with the right to change its user and groups");
  }
  return os_error(message.code, kRun, quote(task.command.front()))
      .with_remedy(message.code == ENOENT
                       ? "check its name and PATH"
                       : "check that it is a program which the job's user may run");
}

}  // namespace pinfold::shepherd
