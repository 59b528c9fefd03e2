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

Result<pid_t> first_process_of_user(const Job& job) {
  std::optional<std::pair<uint64_t, pid_t>> oldest;
  for (const pid_t pid : TRY(cgroup::processes(job.tree))) {
    const auto status = proc::status(pid);
    const auto start = proc::start_time(pid);
    if (!status || status->uid != job.record().uid || !start) continue;
    if (!oldest || std::pair(*start, pid) < *oldest) oldest = {*start, pid};
  }
  if (!oldest) return Error{"its user has no process in it"};
  return oldest->second;
}

Result<helper::Process> tell_user_now(const Job& job, const std::string& line) {
  const pid_t first = TRY(first_process_of_user(job));
  const uid_t user = job.record().uid.value_or(0);
  auto writer = helper::Process::start({"pinfold", "tell-user", concat(user), line, concat(first)});
  if (writer)
    write_to_terminals(terminals_of(cgroup::processes(job.tree).value_or({})), user, line);
  return writer;
}

}  // namespace pinfold::job
