#include "cgroup/counters.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "cgroup/members.h"
#include "cgroup/walk.h"

namespace pinfold::cgroup {
namespace {

using Count = std::optional<uint64_t>;
using std::chrono::microseconds;

// In words such as "rbytes=512", the sum of the numbers that follow `prefix`.
Count sum_of(std::string_view text, std::string_view prefix) {
  Count sum;
  for (const std::string_view word : words(text)) {
    if (!word.starts_with(prefix)) continue;
    sum = sum.value_or(0) + parse_integer<uint64_t>(word.substr(prefix.size())).value_or(0);
  }
  return sum;
}

template <typename T>
std::optional<T> as(Count count) {
  return count ? std::optional<T>(T{*count}) : std::nullopt;
}

void read_cpu(const Files& job, Usage& usage) {
  if (const Group* unified = job.tree().unified()) {
    const auto stat = job.text(*unified, "cpu.stat");
    usage.user_time = as<microseconds>(number_in(stat, "user_usec"));
    usage.system_time = as<microseconds>(number_in(stat, "system_usec"));
  }
  const Group* v1 = job.tree().with("cpuacct");
  if (usage.user_time || v1 == nullptr) return;
  // The total is exact, and the split is counted in ticks.
  const auto total = as<Duration>(job.number(*v1, "cpuacct.usage"));
  const auto ticks = job.text(*v1, "cpuacct.stat");
  const auto user = static_cast<double>(number_in(ticks, "user").value_or(0));
  const auto system = static_cast<double>(number_in(ticks, "system").value_or(0));
  if (!total) return;
  usage.system_time =
      std::chrono::round<Duration>(*total * (system > 0 ? system / (user + system) : 0));
  usage.user_time = *total - *usage.system_time;
}

// Whether each cgroup counts only the OOM kills of its own processes.
bool has_local_kills(const Group& memory) {
  return !memory.v2() || memory.hierarchy.has_option(kLocalEvents) ||
         !memory.directory.has("memory.events.local");
}

Count sum_local_kills(const Group& memory) {
  Count kills;
  const char* file = memory.v2() ? "memory.events" : "memory.oom_control";
  walk(memory.directory, Order::parents_first, [&](const Directory& cgroup) -> Status {
    const Count here = number_in(cgroup.read(file).value_or(""), "oom_kill");
    if (here) kills = kills.value_or(0) + *here;
    return {};
  }).ignore();
  return kills;
}

// From Linux 5.2, "oom" in memory.events includes the limits of the cgroups beneath.
bool v2_limit_ran_out(const Directory& cgroup) {
  auto events = cgroup.read("memory.events.local");
  if (!events) events = cgroup.read("memory.events");
  return events && number_in(*events, "oom") > 0U;
}

// A leaf repeats the job's limit, and either can be the first to run out. The limits of cgroups
// that a task made for itself are not the job's.
bool v2_job_or_leaf_ran_out(const Directory& job) {
  if (v2_limit_ran_out(job)) return true;
  const std::string limit = job.read("memory.max").value_or("");
  return std::ranges::any_of(job.list_directories().value_or({}), [&](const std::string& name) {
    const auto leaf = job.child(name);
    return leaf && v2_limit_ran_out(*leaf) && leaf->read("memory.max").value_or("") == limit;
  });
}

void read_memory(const Files& job, const Group& memory, Usage& usage) {
  if (!memory.v2()) {
    usage.peak_memory = as<Bytes>(job.number(memory, "memory.max_usage_in_bytes"));
    usage.oom_kills = sum_local_kills(memory);
    // Page cache reaches the limit too, so this is a guess, which an OomWatch can overrule.
    // Hitting the limit on memory and swap together leaves failcnt at 0, but not the peak.
    const auto limit = as<Bytes>(job.number(memory, "memory.limit_in_bytes"));
    usage.limit_exceeded = job.number(memory, "memory.failcnt") > 0U ||
                           (limit && usage.peak_memory >= *limit - mib(1));
    return;
  }
  usage.peak_memory = as<Bytes>(job.number(memory, "memory.peak"));
  usage.peak_swap = as<Bytes>(job.number(memory, "memory.swap.peak"));
  const auto events = job.text(memory, "memory.events");
  usage.oom_kills =
      has_local_kills(memory) ? sum_local_kills(memory) : number_in(events, "oom_kill");
  usage.limit_exceeded = usage.oom_kills > 0U ? v2_job_or_leaf_ran_out(memory.directory)
                                              : number_in(events, "oom") > 0U;
}

void read_io(const Files& job, Usage& usage) {
  if (const Group* io = job.tree().with("io")) {
    const auto stat = job.text(*io, "io.stat");
    if (!stat) return;
    usage.read = Bytes{sum_of(*stat, "rbytes=").value_or(0)};
    usage.written = Bytes{sum_of(*stat, "wbytes=").value_or(0)};
  } else if (const Group* blkio = job.tree().with("blkio")) {
    const auto stat = job.text(*blkio, "blkio.throttle.io_service_bytes_recursive");
    if (!stat) return;
    // Some kernels, Linux 6.1 among them, count only what is throttled, so 0 proves nothing.
    for (const std::string_view line : split(*stat, '\n')) {
      const auto cells = words(line);  // 8:0 Read 4096
      if (cells.size() != 3) continue;
      const Bytes size{parse_integer<uint64_t>(cells[2]).value_or(0)};
      if (size == Bytes{}) continue;
      if (cells[1] == "Read") usage.read = usage.read.value_or(Bytes{}) + size;
      if (cells[1] == "Write") usage.written = usage.written.value_or(Bytes{}) + size;
    }
  }
}

Stall stall_in(std::optional<std::string_view> pressure) {
  const std::string_view text = pressure.value_or("");
  return {as<microseconds>(sum_of(field(text, "some").value_or(""), "total=")),
          as<microseconds>(sum_of(field(text, "full").value_or(""), "total="))};
}

// Lines are "anon N0=4096 N1=0" in bytes on v2, and "hierarchical_anon=1 N0=1 N1=0" in pages on v1,
// where shared memory counts as anonymous and locked memory as unevictable.
std::optional<BytesByNode> read_held_by_node(const Files& job, const Group& memory,
                                             bool shared_only = false) {
  const auto stat = job.text(memory, "memory.numa_stat");
  if (!stat) return std::nullopt;
  const uint64_t unit = memory.v2() ? 1 : getpagesize();
  BytesByNode held;
  for (const std::string_view line : split(*stat, '\n')) {
    const std::string_view key = line.substr(0, line.find_first_of(" ="));
    if (memory.v2() ? (shared_only || key != "anon") && key != "shmem"
                    : key != "hierarchical_anon" && key != "hierarchical_unevictable") {
      continue;
    }
    for (const std::string_view word : words(line)) {
      const auto sides = split(word.substr(1), '=');
      const auto node = parse_integer<NodeId>(sides.front());
      const Count count = parse_integer<uint64_t>(sides.back());
      if (word[0] == 'N' && node && count) held[*node] += Bytes{*count * unit};
    }
  }
  return held;
}

}  // namespace

Usage read_cpu_time(const Files& job) {
  Usage usage;
  read_cpu(job, usage);
  return usage;
}

Usage read_activity(const Files& job) {
  Usage usage = read_cpu_time(job);
  read_io(job, usage);
  if (const Group* unified = job.tree().unified()) {
    usage.cpu_stall = stall_in(job.text(*unified, "cpu.pressure"));
    usage.memory_stall = stall_in(job.text(*unified, "memory.pressure"));
    usage.io_stall = stall_in(job.text(*unified, "io.pressure"));
  }
  return usage;
}

Usage read_counters(const Files& job) {
  Usage usage = read_activity(job);
  if (const Group* memory = job.tree().with("memory")) read_memory(job, *memory, usage);
  if (const Group* pids = job.tree().with("pids"))
    usage.peak_processes = job.number(*pids, "pids.peak");
  return usage;
}

std::optional<uint64_t> read_threads(const Files& job) {
  if (const Group* pids = job.tree().with("pids")) return job.number(*pids, "pids.current");
  if (!job.tree().exists()) return std::nullopt;
  const auto listed = threads(job.tree().tracker());
  return listed ? Count(listed->size()) : std::nullopt;
}

Gauges read_gauges(const Files& job) {
  const Count count = read_threads(job);
  Gauges now = read_memory_gauges(job);
  now.threads = count;
  return now;
}

Gauges read_memory_gauges(const Files& job) {
  Gauges now;
  const Group* memory = job.tree().with("memory");
  if (memory == nullptr) return now;
  const bool v2 = memory->v2();
  const auto stat = job.text(*memory, "memory.stat");
  const Count anon = number_in(stat, v2 ? "anon" : "total_rss");
  const Count shmem = number_in(stat, v2 ? "shmem" : "total_shmem");
  if (anon && shmem) now.held = Bytes{*anon + *shmem};
  now.shared = as<Bytes>(shmem);
  now.memory = as<Bytes>(job.number(*memory, v2 ? "memory.current" : "memory.usage_in_bytes"));
  now.swap =
      as<Bytes>(v2 ? job.number(*memory, "memory.swap.current") : number_in(stat, "total_swap"));
  now.held_by_node = read_held_by_node(job, *memory);
  return now;
}

std::optional<Bytes> read_shared_memory(const Files& job) {
  const Group* memory = job.tree().with("memory");
  if (memory == nullptr) return std::nullopt;
  return as<Bytes>(
      number_in(job.text(*memory, "memory.stat"), memory->v2() ? "shmem" : "total_shmem"));
}

std::optional<BytesByNode> read_shared_memory_by_node(const Files& job) {
  const std::optional<Bytes> total = read_shared_memory(job);
  if (!total) return std::nullopt;
  if (total == Bytes{}) return BytesByNode();
  std::optional<BytesByNode> by_node = read_held_by_node(job, *job.tree().with("memory"), true);
  if (!by_node) return std::nullopt;
  for (auto& [node, size] : *by_node) size = std::min(size, *total);
  return by_node;
}

std::optional<uint64_t> OomKillCounter::read(const Files& job) {
  const Group* memory = job.tree().with("memory");
  if (memory == nullptr) return std::nullopt;
  if (!has_local_kills(*memory)) return number_in(job.text(*memory, "memory.events"), "oom_kill");

  const Count before = std::exchange(host_kills_, job.host_count("oom_kill"));
  const bool is_quiet = before && before == host_kills_;
  if (is_quiet && has_none_) return 0;
  const Count kills = sum_local_kills(*memory);
  // The kernel counts a kill for the host before it does for the cgroup, so one more walk is due.
  has_none_ = is_quiet && kills == 0U;
  return kills;
}

uint64_t unsummed_oom_kills(const Tree& leaf) {
  const Group* memory = leaf.with("memory");
  return memory != nullptr && has_local_kills(*memory) ? sum_local_kills(*memory).value_or(0) : 0;
}

bool leaf_limit_ran_out(const Tree& leaf) {
  const Group* memory = leaf.with("memory");
  return memory != nullptr && memory->v2() && v2_limit_ran_out(memory->directory);
}

}  // namespace pinfold::cgroup
