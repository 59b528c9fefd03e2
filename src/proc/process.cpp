#include "proc/process.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "base/fd.h"
#include "base/text.h"
#include "proc/stat_file.h"

namespace pinfold::proc {
namespace {

constexpr size_t kLongestCommand = 256;

Result<std::string> read_entry(pid_t pid, std::string_view name) {
  auto text = read_file(concat("/proc/", pid, '/', name));
  if (text || (text.error().code != ENOENT && text.error().code != ESRCH)) return text;
  return Error{.cause = concat("there is no process ", pid), .code = ESRCH};
}

// The start alone: a command line can be megabytes long.
std::string command_line(pid_t pid) {
  const Fd file(open(concat("/proc/", pid, "/cmdline").c_str(), O_RDONLY | O_CLOEXEC));
  std::string line(kLongestCommand + 1, '\0');
  line.resize(file ? std::max<ssize_t>(read(file.get(), line.data(), line.size()), 0) : 0);
  while (!line.empty() && line.back() == '\0') line.pop_back();
  std::replace(line.begin(), line.end(), '\0', ' ');
  return line;
}

}  // namespace

Result<ProcessStatus> parse_status(std::string_view text) {
  const auto process = parse_integer<pid_t>(field(text, "Tgid").value_or(""));
  const auto uids = words(field(text, "Uid").value_or(""));
  const auto uid = parse_integer<uid_t>(uids.empty() ? "" : uids.front());
  const std::string_view state = field(text, "State").value_or("");
  if (!process || !uid || state.empty()) {
    return Error{.cause = "a process's status lacks Tgid, Uid or State", .code = EBADMSG};
  }
  ProcessStatus parsed{std::string(field(text, "Name").value_or("")), state[0], *process, *uid};
  for (const std::string_view word :
       words(field(text, "NStgid").value_or(field(text, "NSpid").value_or("")))) {
    if (const auto pid = parse_integer<pid_t>(word)) parsed.ns_pids.push_back(*pid);
  }
  if (parsed.ns_pids.empty()) parsed.ns_pids.push_back(*process);
  parsed.parent = parse_integer<pid_t>(field(text, "PPid").value_or("")).value_or(0);
  parsed.threads = parse_integer<unsigned>(field(text, "Threads").value_or("")).value_or(0);
  const auto size = [text](std::string_view key) {
    std::string_view amount = field(text, key).value_or("");
    return kib(parse_integer<uint64_t>(take_word(amount)).value_or(0));
  };
  parsed.address_space = size("VmSize");
  parsed.anonymous = size("RssAnon");
  parsed.shared = size("RssShmem");
  parsed.mapped = size("RssFile");
  return parsed;
}

std::optional<Duration> cpu_time(pid_t pid) {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
    return std::nullopt;
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

Result<ProcessStatus> status(pid_t pid) {
  return parse_status(TRY(read_entry(pid, "status")));
}

Result<Process> describe(pid_t pid, bool frozen) {
  ProcessStatus seen = TRY(status(pid));
  const bool blocked = seen.state == 'D' && !frozen;
  std::string command = blocked ? "" : command_line(pid);
  if (command.empty()) command = concat('[', seen.name, ']');
  Process process{pid, std::move(seen.ns_pids), printable(command, kLongestCommand), seen.state};
  if (blocked) {
    const std::string wchan = read_entry(pid, "wchan").value_or("");
    if (!wchan.empty() && wchan != "0") process.wchan = printable(wchan);
  }
  return process;
}

Result<uint64_t> parse_start_time(std::string_view stat) {
  const auto fields = stat_fields(stat);
  constexpr size_t kState = 0;
  constexpr size_t kThreads = 17;
  constexpr size_t kStartTime = 19;
  const auto ticks = parse_integer<uint64_t>(fields.size() > kStartTime ? fields[kStartTime] : "");
  if (!ticks) return Error{.cause = "a process's stat has no start time", .code = EBADMSG};
  // A process whose first thread has left reads as a zombie while its other threads run.
  const bool dead = fields[kState] == "Z" || fields[kState] == "X";
  if (dead && parse_integer<int>(fields[kThreads]).value_or(0) <= 1) {
    return Error{.cause = "the process has exited", .code = ESRCH};
  }
  return *ticks;
}

Result<uint64_t> start_time(pid_t pid) {
  return parse_start_time(TRY(read_entry(pid, "stat")));
}

Result<Identity> identify(pid_t pid) {
  return Identity{pid, TRY(start_time(pid))};
}

std::vector<Membership> parse_memberships(std::string_view text) {
  std::vector<Membership> found;
  for (const std::string_view line : split(text, '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    found.push_back({std::string(line.substr(first + 1, second - first - 1)),
                     std::string(line.substr(second + 1))});
  }
  return found;
}

Result<std::vector<Membership>> memberships(pid_t pid) {
  return parse_memberships(TRY(read_entry(pid, "cgroup")));
}

}  // namespace pinfold::proc
