#include "proc/oom_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/fd.h"
#include "base/text.h"

namespace pinfold::proc {
namespace {

// The priorities from here on are those of lines that programs have written.
constexpr unsigned kFirstUserPriority = 8;

// What lies between the first `before` and the `after` that follows it.
std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
  const size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(after));
}

// "oom-kill:constraint=...,task_memcg=/pinfold/7.1/99,task=NAME,pid=100,uid=0". A name can hold
// anything, so what follows it is found from the end.
std::optional<OomKill> read_choice(std::string_view message) {
  const size_t name_end = message.rfind(",pid=");
  if (!message.starts_with("oom-kill:") || name_end == std::string_view::npos) return std::nullopt;
  const auto pid = parse_integer<pid_t>(between(message.substr(name_end), ",pid=", ","));
  if (!pid) return std::nullopt;
  return OomKill{*pid, std::string(between(message.substr(0, name_end), ",task=", "\n")),
                 std::string(between(message, ",task_memcg=", ",task="))};
}

// "...: Killed process 100 (NAME) total-vm:9kB, anon-rss:8kB, file-rss:0kB, shmem-rss:0kB, ..."
std::optional<OomKill> read_kill(std::string_view message) {
  const size_t name_end = message.rfind(") total-vm:");
  if (name_end == std::string_view::npos) return std::nullopt;
  const std::string_view who = between(message.substr(0, name_end), "Killed process ", "\n");
  const auto pid = parse_integer<pid_t>(who.substr(0, who.find(' ')));
  if (!pid) return std::nullopt;
  const auto size = [sizes = message.substr(name_end)](std::string_view key) {
    return kib(parse_integer<uint64_t>(between(sizes, key, "kB")).value_or(0));
  };
  return OomKill{*pid, std::string(between(who, " (", "\n")), "",
                 size("anon-rss:") + size("shmem-rss:")};
}

}  // namespace

std::vector<OomKill> parse_oom_log(std::string_view records) {
  std::vector<OomKill> kills;
  for (const std::string_view record : split(records, '\n')) {
    const auto priority = parse_integer<unsigned>(record.substr(0, record.find(',')));
    if (!priority || *priority >= kFirstUserPriority) continue;
    const std::string_view message = between(record, ";", "\n");
    if (auto chosen = read_choice(message)) {
      kills.push_back(std::move(*chosen));
    } else if (auto killed = read_kill(message)) {
      if (kills.empty() || kills.back().pid != killed->pid) kills.push_back(*killed);
      kills.back().held = killed->held;
    }
  }
  return kills;
}

std::vector<OomKill> read_oom_log() {
  const Fd log(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string records;
  // Each read gives one record. EPIPE says that some were overwritten meanwhile.
  std::array<char, 8192> buffer{};
  for (ssize_t size = 0; (size = read(log.get(), buffer.data(), buffer.size())) > 0 ||
                         (size < 0 && errno == EPIPE);) {
    const std::string_view record(buffer.data(), size > 0 ? size : 0);
    if (record.find("oom-kill:") != record.npos || record.find("Killed process") != record.npos)
      records += record;
  }
  return parse_oom_log(records);
}

}  // namespace pinfold::proc
