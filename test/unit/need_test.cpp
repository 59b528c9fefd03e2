#include "sample/need.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "resource/need.h"

namespace pinfold::sample {
namespace {

using cgroup::MemoryReading;

uint64_t faults_for(Bytes size) {
  return size.count / getpagesize();
}

// Of a job that holds 10 MiB, and has streamed 100.
Bytes need_after(const MemoryReading& now, Bytes largest_mapping = {}) {
  const MemoryReading before{.anonymous = mib(10), .streamed = mib(100), .peak = mib(110)};
  return with_need({.last = before}, {.memory = now, .largest_mapping = largest_mapping}).total();
}

TEST(Need, LeavesOutWhatWasStreamed) {
  EXPECT_EQ(need_after({.anonymous = mib(10), .streamed = mib(900), .peak = mib(910)}), mib(10));
}

TEST(Need, TakesASpikeFromThePeak) {
  EXPECT_EQ(need_after({.anonymous = mib(10), .streamed = mib(100), .peak = mib(150)}), mib(50));
}

TEST(Need, TakesASpikeThatPageCacheHidesFromTheFaults) {
  MemoryReading now{
      .anonymous = mib(10), .streamed = mib(900), .peak = mib(910), .faults = faults_for(mib(40))};
  EXPECT_EQ(need_after(now), mib(50));
  now.peak.reset();
  EXPECT_EQ(need_after(now), mib(50));
}

TEST(Need, CountsNoFaultsThatThePeakRulesOut) {
  MemoryReading now{
      .anonymous = mib(10), .streamed = mib(100), .peak = mib(110), .faults = faults_for(mib(40))};
  EXPECT_EQ(need_after(now), mib(10));
  now.was_reclaimed = true;
  EXPECT_EQ(need_after(now), mib(50));
}

TEST(Need, AllowsForAMappingThatGrewAndWent) {
  const MemoryReading before{.kept = mib(16), .mapped = mib(16), .peak = mib(16)};
  const MemoryReading now{.streamed = mib(48), .peak = mib(48), .faults = faults_for(mib(32)) / 16};
  EXPECT_EQ(with_need({.last = before}, {.memory = now}).total(), mib(48));
}

TEST(Need, LetsAMappingGrowOnlyToItsSizeWithoutAMajorFault) {
  const MemoryReading before{.kept = mib(1), .mapped = mib(1), .unfilled = mib(4), .peak = mib(1)};
  MemoryReading now{.streamed = mib(300), .peak = mib(300), .faults = faults_for(mib(2))};
  EXPECT_EQ(with_need({.last = before}, {.memory = now}).total(), mib(7));
  now.major_faults = 1;
  EXPECT_EQ(with_need({.last = before}, {.memory = now}).total(), mib(35));
}

TEST(Need, AllowsForNoMappingBehindTheFaultsThatMadeAProcessGrow) {
  // One program has ended, and the next has filled a buffer and is streaming.
  const MemoryReading before{.anonymous = mib(16), .peak = mib(16)};
  const MemoryReading now{.anonymous = mib(1),
                          .streamed = mib(100),
                          .peak = mib(101),
                          .faults = faults_for(mib(1)),
                          .major_faults = 1};
  EXPECT_EQ(with_need({.last = before}, {.memory = now}).total(), mib(33));
  EXPECT_EQ(with_need({.last = before}, {.memory = now, .gained_anonymous = mib(1)}).total(),
            mib(17));
  const Sample sample{.memory = now, .gained_anonymous = kib(768), .gained_mappings = mib(1)};
  EXPECT_EQ(with_need({.last = before}, sample).total(), mib(20));
}

TEST(Need, AddsMappedPagesThatAnotherCgroupPaysFor) {
  EXPECT_EQ(need_after({.anonymous = mib(10),
                        .kept = mib(4),
                        .streamed = mib(100),
                        .mapped = mib(4),
                        .peak = mib(114)},
                       mib(64)),
            mib(74));
}

TEST(Need, SumsBorrowedDataOverProcessesButNotLibraries) {
  const auto borrowed = [](Bytes each) {
    return with_need(
               {},
               {.memory = MemoryReading{}, .largest_mapping = each, .all_mappings = each + each})
        .borrowed;
  };
  EXPECT_EQ(borrowed(mib(5)), mib(5));
  EXPECT_EQ(borrowed(gib(1)), gib(2));
}

TEST(Need, LeavesRoomForReadAheadAsFarAsTheJobHasStreamed) {
  const auto need_with = [](Bytes streamed) {
    const MemoryReading now{.anonymous = mib(10), .streamed = streamed, .peak = mib(10) + streamed};
    return final_need({.so_far = {.last = now}, .now = now, .read_ahead = mib(8)},
                      {.peak_memory = now.peak})
        .size;
  };
  EXPECT_EQ(need_with(mib(900)), mib(26));
  EXPECT_EQ(need_with(mib(1)), mib(11));
}

TEST(Need, IsThePeakWhereItCannotBeTold) {
  const MemoryReading now{
      .anonymous = mib(10), .streamed = mib(100), .peak = mib(110), .refaulted = mib(50)};
  const auto doubt_of = [](const NeedAtEnd& known) {
    const auto [size, doubt] = final_need(known, {.peak_memory = mib(110)});
    EXPECT_EQ(size, doubt.empty() ? mib(10) : mib(110));
    return doubt;
  };
  NeedAtEnd known{.so_far = {.last = now}, .now = now};
  EXPECT_EQ(doubt_of(known), "");
  known.marks_reused_pages = false;
  EXPECT_EQ(doubt_of(known), kUnmarkedPages.name);
  known.is_short = true;
  EXPECT_EQ(doubt_of(known), kFewSamples.name);
  known.now->was_reclaimed = true;
  EXPECT_EQ(doubt_of(known), kPressure.name);
  EXPECT_FALSE(final_need({}, {}).size);
}

}  // namespace
}  // namespace pinfold::sample
