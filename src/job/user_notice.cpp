#include "job/user_notice.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/fd.h"
#include "base/text.h"
#include "cgroup/members.h"
#include "proc/process.h"

namespace pinfold::job {
namespace {

constexpr std::string_view kTerminals = "/dev/pts/";

// Only the link is read. The file itself could be on a file system that never answers.
std::optional<unsigned> terminal_of(pid_t pid) {
  std::array<char, 32> target{};
  const ssize_t size =
      readlink(concat("/proc/", pid, "/fd/2").c_str(), target.data(), target.size());
  const std::string_view path(target.data(), std::max<ssize_t>(size, 0));
  if (!path.starts_with(kTerminals)) return std::nullopt;
  return parse_integer<unsigned>(path.substr(kTerminals.size()));
}

void write_to(unsigned terminal, uid_t user, const std::string& text) {
  const Fd handle(open(concat(kTerminals, terminal).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (fstat(handle.get(), &status) != 0 || !S_ISCHR(status.st_mode) || status.st_uid != user)
    return;
  const Fd file(open(concat("/proc/self/fd/", handle.get()).c_str(),
                     O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  // What passes through a raw terminal may be data.
  termios mode{};
  if (tcgetattr(file.get(), &mode) != 0 || (mode.c_oflag & OPOST) == 0) return;
  write_all(file.get(), text, "a terminal").ignore();
}

// The job's script or command is the oldest of the user's processes, whose output it started with.
std::optional<pid_t> oldest_of_user(const std::vector<pid_t>& pids, uid_t user) {
  std::optional<std::pair<uint64_t, pid_t>> oldest;
  for (const pid_t pid : pids) {
    const auto status = proc::status(pid);
    const auto start = proc::start_time(pid);
    if (!status || status->uid != user || !start) continue;
    if (!oldest || std::pair(*start, pid) < *oldest) oldest = {*start, pid};
  }
  return oldest ? std::optional(oldest->second) : std::nullopt;
}

}  // namespace

std::set<unsigned> terminals_of(const std::vector<pid_t>& pids) {
  std::set<unsigned> terminals;
  for (const pid_t pid : pids) {
    if (const auto terminal = terminal_of(pid)) terminals.insert(*terminal);
  }
  return terminals;
}

void write_to_terminals(const std::set<unsigned>& terminals, uid_t user, const std::string& line) {
  for (const unsigned terminal : terminals) {
    write_to(terminal, user, concat("\npinfold: ", line, '\n'));
  }
}

Result<helper::Process> tell_user_now(const Job& job, const std::string& line) {
  const std::optional<uid_t> user = job.record().uid;
  const std::vector<pid_t> pids = TRY(cgroup::processes(job.tree));
  const auto first = user ? oldest_of_user(pids, *user) : std::nullopt;
  if (!user || !first) return Error{"its user has no process in it"};
  write_to_terminals(terminals_of(pids), *user, line);
  return helper::Process::start({"pinfold", "tell-user", concat(*user), line, concat(*first)});
}

}  // namespace pinfold::job
