#include "proc/blocker.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/directory.h"
#include "base/system_calls.h"
#include "base/text.h"
#include "proc/process.h"

namespace pinfold::proc {
namespace {

std::vector<std::string> entries_of(pid_t pid, std::string_view folder) {
  const auto directory = Directory::open(concat("/proc/", pid, '/', folder));
  return directory ? directory->list().value_or({}) : std::vector<std::string>();
}

// Higher for a state that is more likely to last.
size_t gravity(char state) {
  return std::string_view("SRDTt").find(state) + 1;
}

struct HeldLock {
  pid_t pid;
  dev_t device;
  ino_t inode;
};

// "1: FLOCK  ADVISORY  WRITE 812 fe:01:5243 0 EOF". A waiter's line has "->" as its second word.
std::optional<HeldLock> parse_held_lock(std::string_view line) {
  const auto parts = words(line);
  if (parts.size() < 6 || parts[1] != "FLOCK") return std::nullopt;
  const auto place = split(parts[5], ':');
  if (place.size() != 3) return std::nullopt;
  const auto number = [](std::string_view hex) { return parse_integer<unsigned>(hex, 16); };
  return HeldLock{parse_integer<pid_t>(parts[4]).value_or(0),
                  makedev(number(place[0]).value_or(0), number(place[1]).value_or(0)),
                  parse_integer<ino_t>(place[2]).value_or(0)};
}

// /proc/locks names whoever took a lock. That process may have died and left the lock to a child,
// and its pid to a stranger.
bool has_lock_on(pid_t pid, const struct stat& file) {
  return std::ranges::any_of(entries_of(pid, "fdinfo"), [&](const std::string& fd) {
    const std::string info = read_file(concat("/proc/", pid, "/fdinfo/", fd)).value_or("");
    const auto lock = parse_held_lock(field(info, "lock").value_or(""));
    struct stat open {};
    return lock && lock->inode == file.st_ino &&
           stat(concat("/proc/", pid, "/fd/", fd).c_str(), &open) == 0 &&
           open.st_dev == file.st_dev;
  });
}

bool is_root_or_us(uid_t uid) {
  return uid == 0 || uid == geteuid();
}

std::string_view state_in_words(char state) {
  switch (state) {
    case 'T':
      return "is stopped";
    case 't':
      return "is stopped by a debugger";
    case 'D':
      return "is blocked in the kernel";
    case 'R':
      return "is running";
    case 'Z':
      return "has exited";
    default:
      return "is sleeping";
  }
}

std::optional<Blocker> look_at(pid_t pid) {
  const auto process = status(pid);
  if (!process) return std::nullopt;
  Blocker blocker{pid, printable(process->name), process->state};
  pid_t worst = pid;
  for (const std::string& entry : entries_of(pid, "task")) {
    const pid_t thread = parse_integer<pid_t>(entry).value_or(pid);
    const auto seen = status(thread);
    if (!seen || gravity(seen->state) <= gravity(blocker.state)) continue;
    blocker.state = seen->state;
    worst = thread;
  }
  if (blocker.state == 'S' || blocker.is_in_disk_wait()) {
    const std::string wchan = read_file(concat("/proc/", worst, "/wchan")).value_or("");
    if (wchan != "0") blocker.wchan = printable(wchan);
  }
  return blocker;
}

}  // namespace

std::string to_string(const Blocker& blocker) {
  return concat("process ", blocker.pid, " (", blocker.name, "), which ",
                state_in_words(blocker.state),
                blocker.wchan.empty() ? "" : concat(" (in ", blocker.wchan, ')'));
}

std::string remedy_for(const Blocker& blocker) {
  if (blocker.is_stopped()) return concat("continue it with 'kill -CONT ", blocker.pid, '\'');
  if (blocker.state == 't') return "detach the debugger from it";
  if (blocker.is_in_disk_wait()) return "look for a disk or a cgroup that is frozen or hung";
  return "see whether its cgroup is frozen or the node is overloaded, and end it if it hangs";
}

bool await_child(pid_t child, int fd, short events, Duration deadline) {
  while (!await(fd, events, std::min(deadline, uptime() + std::chrono::seconds(1)))) {
    if (uptime() >= deadline) return false;
    // Only a child that nobody has reaped is sure to own its pid, and its process group, still.
    siginfo_t ignored{};
    if (waitid(P_PID, child, &ignored, WEXITED | WNOHANG | WNOWAIT) != 0) continue;
    if (kill(-child, SIGCONT) != 0) kill(child, SIGCONT);
  }
  return true;
}

Error no_answer_from_child(pid_t child, std::string_view name) {
  Error error = os_error(ETIMEDOUT, "get an answer from", name);
  // One that has exited has left the work to a process that we do not know.
  if (const auto seen = look_at(child); seen && seen->state != 'Z') {
    error.cause += concat("; it is ", *seen);
    error.remedy = remedy_for(*seen);
  }
  return error;
}

std::optional<Blocker> lock_holder(int fd) {
  struct stat file {};
  if (fstat(fd, &file) != 0) return std::nullopt;
  const std::string locks = read_file("/proc/locks").value_or("");
  for (const std::string_view line : split(locks, '\n')) {
    const auto lock = parse_held_lock(line);
    if (!lock || lock->inode != file.st_ino) continue;
    // On Btrfs and overlayfs, stat() gives another device than /proc/locks does.
    if (lock->device == file.st_dev || has_lock_on(lock->pid, file)) return look_at(lock->pid);
  }
  return std::nullopt;
}

bool signal_lock_holder(int fd, const Blocker& holder, int signal) {
  // A user who can open the file can lock it, and hand the lock to a setuid program.
  struct stat file {};
  if (fstat(fd, &file) != 0 || !is_root_or_us(file.st_uid) || (file.st_mode & 077) != 0) {
    return false;
  }
  const Fd pidfd = open_pidfd(holder.pid);
  const auto now = status(holder.pid);
  if (!now || !is_root_or_us(now->uid) || printable(now->name) != holder.name ||
      !has_lock_on(holder.pid, file)) {
    return false;
  }
  return pidfd ? signal_pidfd(pidfd, signal) : kill(holder.pid, signal) == 0;
}

}  // namespace pinfold::proc
