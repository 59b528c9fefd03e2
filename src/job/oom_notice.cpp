#include "job/oom_notice.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <set>
#include <utility>

#include "base/fd.h"
#include "base/text.h"
#include "cgroup/counters.h"
#include "job/compose.h"
#include "report/summary.h"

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

void OomNotice::look(const Job& job, const PidMap& pids) {
  const std::optional<uid_t> user = job.record().uid;
  if (!user || job.record().grant.is_watched()) return;
  const uint64_t kills = cgroup::read_oom_kills(job.tree).value_or(0);
  if (kills <= std::exchange(kills_seen_, kills)) return;
  std::set<unsigned> terminals;
  for (const auto& [pid, entry] : pids) {
    if (const auto terminal = terminal_of(pid)) terminals.insert(*terminal);
  }
  if (terminals.empty()) return;
  const std::string text = concat("\npinfold: ", report::oom_kills(compose_report(job, {})), '\n');
  for (const unsigned terminal : terminals) write_to(terminal, *user, text);
}

}  // namespace pinfold::job
