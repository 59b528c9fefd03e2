#include "cgroup/memory_reading.h"

#include <unistd.h>

#include <algorithm>

#include "base/directory.h"
#include "base/json.h"
#include "base/text.h"

namespace pinfold::cgroup {
namespace {

// Buffer heads and index nodes take under this part of the page cache that they describe.
constexpr uint64_t kCachePerRecord = 32;
// More than the stack, the page tables and the other records of a small process take.
constexpr Bytes kKernelMemoryPerThread = kib(128);

class MemoryStat {
 public:
  MemoryStat(const Files& job, const Group& memory)
      : text_(job.text(memory, "memory.stat")), prefix_(memory.v2() ? "" : "total_") {}

  [[nodiscard]] std::optional<uint64_t> find(std::string_view key) const {
    return number_in(text_, concat(prefix_, key));
  }
  [[nodiscard]] uint64_t count(std::string_view key) const { return find(key).value_or(0); }
  [[nodiscard]] Bytes size(std::string_view key) const { return {count(key)}; }

 private:
  std::optional<std::string_view> text_;
  std::string_view prefix_;
};

std::optional<Bytes> size_in_file(const Files& job, const Group& memory, std::string_view file) {
  const auto count = job.number(memory, file);
  return count ? std::optional(Bytes{*count}) : std::nullopt;
}

Bytes kernel_memory(const Files& job, const Group& memory, const MemoryStat& stat) {
  if (!memory.v2())
    return size_in_file(job, memory, "memory.kmem.usage_in_bytes").value_or(Bytes{});
  // The sum is there from Linux 5.18.
  const Bytes parts =
      stat.size("kernel_stack") + stat.size("pagetables") + stat.size("percpu") + stat.size("slab");
  return std::max(stat.size("kernel"), parts) + stat.size("sock");
}

// v1 gives only the sum of all kernel memory.
Bytes reclaimable_part(Bytes kernel, const MemoryStat& stat, uint64_t threads) {
  if (const auto own = stat.find("slab_reclaimable")) return {*own};
  return kernel - Bytes{threads * kKernelMemoryPerThread.count};
}

// Linux 5.9 split the count in two, and v1 has none before Linux 6.0.
std::optional<Bytes> refaulted_in(const MemoryStat& stat) {
  const auto pages =
      std::max(stat.find("workingset_refault_file"), stat.find("workingset_refault"));
  if (!pages) return std::nullopt;
  return Bytes{(*pages + stat.count("workingset_refault_anon")) * getpagesize()};
}

uint64_t huge_faults_in(const Files& job, const MemoryStat& stat) {
  if (const auto own = stat.find("thp_fault_alloc")) return *own;
  return job.host_count("thp_fault_alloc").value_or(0);
}

template <typename Reading, typename Visit>
void each_saved(Reading& reading, Visit visit) {
  visit("anonymous", reading.anonymous);
  visit("kept", reading.kept);
  visit("streamed", reading.streamed);
  visit("mapped", reading.mapped);
  visit("unfilled", reading.unfilled);
  visit("peak", reading.peak);
  visit("faults", reading.faults);
  visit("major_faults", reading.major_faults);
  visit("huge_faults", reading.huge_faults);
}

}  // namespace

std::optional<MemoryReading> read_memory_in_use(const Files& job, uint64_t threads) {
  const Group* memory = job.tree().with("memory");
  if (memory == nullptr) return std::nullopt;
  const bool v2 = memory->v2();
  // The peak comes first. Page cache that grows meanwhile must not look like a spike.
  MemoryReading now{
      .peak = size_in_file(job, *memory, v2 ? "memory.peak" : "memory.max_usage_in_bytes")};
  const MemoryStat stat(job, *memory);
  if (!stat.find("inactive_file")) return std::nullopt;

  now.swap =
      v2 ? size_in_file(job, *memory, "memory.swap.current").value_or(Bytes{}) : stat.size("swap");
  now.anonymous = stat.size(v2 ? "anon" : "rss") + now.swap;
  // A mapped page stays inactive for as long as nothing is reclaimed, however much it is used.
  const Bytes mapped = stat.size(v2 ? "file_mapped" : "mapped_file");
  now.mapped = mapped - stat.size("shmem");
  now.streamed = stat.size("inactive_file") - mapped;
  const Bytes kernel = kernel_memory(job, *memory, stat);
  now.streamed += std::min(reclaimable_part(kernel, stat, threads),
                           Bytes{now.streamed.count / kCachePerRecord});
  now.kept = stat.size(v2 ? "file" : "cache") + kernel - now.streamed;

  now.refaulted = refaulted_in(stat);
  if (v2) {
    now.was_reclaimed = stat.count("pgsteal") > 0;
  } else if (const auto limit = size_in_file(job, *memory, "memory.limit_in_bytes")) {
    // Only refaults show that the host, or a limit above the job's, has taken pages.
    now.was_reclaimed =
        now.refaulted > Bytes{} || now.peak.value_or(Bytes{}) + now.swap >= *limit - mib(1);
  }
  now.faults = stat.count("pgfault");
  now.major_faults = stat.count("pgmajfault");
  now.huge_faults = huge_faults_in(job, stat);
  return now;
}

bool kernel_marks_reused_pages() {
  const auto switches = read_file("/sys/kernel/mm/lru_gen/enabled");  // "0x0007"
  const std::string_view digits = switches ? trim(*switches) : "";
  return digits.size() <= 2 || (parse_integer<unsigned>(digits.substr(2), 16).value_or(1) & 1) == 0;
}

Bytes largest_read_ahead() {
  Bytes largest;
  const auto devices = Directory::open("/sys/class/bdi");
  if (!devices) return largest;
  for (const std::string& name : devices->list().value_or({})) {
    const std::string size = read_file(devices->path_of(name + "/read_ahead_kb")).value_or("");
    largest = std::max(largest, kib(parse_integer<uint64_t>(trim(size)).value_or(0)));
  }
  return largest;
}

void to_json(Json& json, const MemoryReading& reading) {
  each_saved(reading, [&json](const char* key, const auto& member) { json[key] = member; });
}

void from_json(const Json& json, MemoryReading& reading) {
  each_saved(reading, [&json](const char* key, auto& member) { read_member(json, key, member); });
}

}  // namespace pinfold::cgroup
