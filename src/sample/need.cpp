#include "sample/need.h"

#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "resource/need.h"

namespace pinfold::sample {
namespace {

using cgroup::MemoryReading;

// The kernel maps so many pages of a file at one fault.
constexpr uint64_t kFaultAround = 16;
constexpr Bytes kLargestLibraries = mib(48);
// A job was short of memory if it had to fetch more than this part of its need again.
constexpr uint64_t kNeedPerRefault = 10;

uint64_t rise(uint64_t before, uint64_t now) {
  return now - std::min(before, now);
}

// A file that was unmapped meanwhile now looks streamed, and its mapping may have grown first.
Bytes most_unmapped(const MemoryReading& before, const MemoryReading& now) {
  if (now.major_faults > before.major_faults) return now.streamed;
  // A new mapping starts with a major fault, so this one was there before.
  if (now.mapped < before.mapped)
    return std::min(now.streamed, before.unfilled.value_or(now.streamed));
  return {};
}

// Anonymous memory grows only by page faults, and so do mappings of files.
Bytes most_by_faults(const MemoryReading& before, const Sample& sample) {
  const MemoryReading& now = *sample.memory;
  const uint64_t page = getpagesize();
  const uint64_t huge_page = page * (page / sizeof(uint64_t));
  const uint64_t faults = rise(before.faults, now.faults);
  const uint64_t huge_faults = std::min(faults, rise(before.huge_faults, now.huge_faults));
  const Bytes faulted{faults * page + huge_faults * huge_page};
  const Bytes gained = std::max(now.anonymous - before.anonymous, sample.gained_anonymous);
  const Bytes unexplained = std::min(faulted - gained, {faults * page});
  const Bytes by_unexplained = Bytes{unexplained.count * kFaultAround} - sample.gained_mappings;
  return std::max(before.anonymous + faulted, now.anonymous) + std::max(before.kept, now.kept) +
         std::min(most_unmapped(before, now), by_unexplained);
}

// `sample` has a reading of memory.
Bytes most_between(const MemoryReading& before, const Sample& sample) {
  const MemoryReading& now = *sample.memory;
  Bytes most = most_by_faults(before, sample);
  if (now.peak) {
    // At the limit, a spike can push out page cache that has grown back since.
    const Bytes always_streamed =
        now.was_reclaimed ? Bytes{} : std::min(before.streamed, now.streamed);
    most = std::min(most, *now.peak + now.swap - always_streamed);
    // Some spikes take no faults, such as a file that was written to a tmpfs and removed.
    if (now.peak > before.peak) {
      most = std::max(most, *now.peak - std::max(before.streamed, now.streamed));
    }
  }
  return std::max(most, now.anonymous + now.kept);
}

bool was_pressed(const MemoryReading& now, const Need& need) {
  return now.was_reclaimed &&
         (!now.refaulted || now.refaulted->count > need.own.count / kNeedPerRefault);
}

}  // namespace

Need with_need(Need need, const Sample& sample) {
  if (!sample.memory) return need;
  const MemoryReading before = need.last.value_or(MemoryReading{});
  need.own = std::max(need.own, most_between(before, sample));
  // A process may have ended just after it was visited.
  const Bytes paid = std::max(before.mapped, sample.memory->mapped);
  // Processes share their libraries. But each may have other data, and no counter tells.
  const bool is_data = sample.largest_mapping - paid > kLargestLibraries;
  const Bytes mapped = std::max(sample.largest_mapping, is_data ? sample.all_mappings : Bytes{});
  need.borrowed = std::max(need.borrowed, mapped - paid);
  need.last = sample.memory;
  return need;
}

FinalNeed final_need(const NeedAtEnd& known, const Usage& usage) {
  if (!usage.peak_memory && !known.now) return {};
  const Need need = with_need(known.so_far, {.memory = known.now});
  const Bytes all = usage.peak_memory.value_or(Bytes{}) + usage.peak_swap.value_or(Bytes{});
  const Bytes safe = std::max(all, need.own) + need.borrowed;
  if (usage.oom_kills > 0U || (known.now && was_pressed(*known.now, need))) {
    return {safe, kPressure.name};
  }
  if (known.is_short || !known.so_far.last || !known.now) return {safe, kFewSamples.name};
  if (!known.marks_reused_pages) return {safe, kUnmarkedPages.name};
  // The kernel fetches one window while the job reads another. Without room for both, it drops
  // pages before they are read.
  return {std::min(safe, need.total() + known.read_ahead + known.read_ahead)};
}

void to_json(Json& json, const Need& need) {
  json["own"] = need.own;
  json["borrowed"] = need.borrowed;
  json["last"] = need.last;
}

void from_json(const Json& json, Need& need) {
  read_member(json, "own", need.own);
  read_member(json, "borrowed", need.borrowed);
  read_member(json, "last", need.last);
}

}  // namespace pinfold::sample
