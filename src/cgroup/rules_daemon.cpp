#include "cgroup/rules_daemon.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "helper/process.h"
#include "helper/programs.h"

namespace pinfold::cgroup {
namespace {

constexpr Duration kLongestExemption = std::chrono::seconds(30);

// From libcgroup's tasks.h, and the same in every release from 0.41 to 3.2.
using RegisterUnchanged = int (*)(pid_t pid, int flags);
constexpr int kUnchangeChildren = 1;

Result<RegisterUnchanged> load_libcgroup() {
  for (const char* name : {"libcgroup.so.3", "libcgroup.so.2", "libcgroup.so.1"}) {
    void* library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    void* function =
        library == nullptr ? nullptr : dlsym(library, "cgroup_register_unchanged_process");
    if (function != nullptr) return reinterpret_cast<RegisterUnchanged>(function);
  }
  return Error{"cannot load libcgroup", "install it where the dynamic loader finds it", ENOENT};
}

}  // namespace

Status exempt_from_rules(const std::vector<pid_t>& pids) {
  // libcgroup takes a socket that it cannot reach for a daemon that does not run.
  if (faccessat(AT_FDCWD, kRulesDaemonSocket, W_OK, AT_EACCESS) != 0) {
    if (errno == ENOENT) return {};
    return os_error("write to", kRulesDaemonSocket)
        .with_remedy("start cgrulesengd with this user as its --socket-user");
  }
  helper::Command command{helper::kToolsProgram, "exempt-from-rules"};
  for (const pid_t pid : pids) command.push_back(std::to_string(pid));
  TRY(helper::call(command, kLongestExemption));
  return {};
}

Status ask_rules_daemon(const std::vector<pid_t>& pids) {
  const RegisterUnchanged register_unchanged = TRY(load_libcgroup());
  // The daemon hangs up on a request for a process that has ended.
  std::signal(SIGPIPE, SIG_IGN);
  for (const pid_t pid : pids) {
    if (register_unchanged(pid, kUnchangeChildren) == 0) continue;
    if (kill(pid, 0) != 0 && errno == ESRCH) continue;
    return Error{concat(kRulesDaemon, " did not agree to leave process ", pid, " alone"),
                 "see its log"};
  }
  return {};
}

}  // namespace pinfold::cgroup
