// The sources that need no kernel, and the reducers.
#include "sample/sample.h"

#include <gtest/gtest.h>

#include "sample/pace.h"
#include "sample/reducers.h"
#include "sample/sources.h"

namespace pinfold::sample {
namespace {

TEST(Peaks, EachIsTheHighestOfItsOwnGauge) {
  const Sample first{.gauges = {.memory = mib(9), .held = mib(2), .swap = mib(1), .threads = 3}};
  const Sample second{.gauges = {.memory = mib(5), .held = mib(4), .threads = 2, .processes = 7}};
  const Usage expected{
      .peak_memory = mib(9), .peak_held = mib(4), .peak_swap = mib(1), .peak_processes = 3};
  EXPECT_EQ(with_peaks(with_peaks({}, first), second), expected);
  EXPECT_EQ(with_peaks(with_peaks({}, second), first), expected);
  EXPECT_EQ(with_peaks(expected, first), expected);
}

TEST(Peaks, EachNodeHasItsOwn) {
  const Usage before{.peak_by_node = BytesByNode{{0, mib(8)}, {1, mib(1)}}};
  const Sample now{.gauges = {.held_by_node = BytesByNode{{0, mib(2)}, {1, mib(3)}, {2, {}}}}};
  EXPECT_EQ(with_peaks(before, now).peak_by_node, (BytesByNode{{0, mib(8)}, {1, mib(3)}, {2, {}}}));
}

TEST(Peaks, UnknownFiguresAndAnEmptyJobChangeNothing) {
  const Usage before{.peak_memory = mib(1), .oom_kills = 2};
  EXPECT_EQ(with_peaks(before, {}), before);
  EXPECT_EQ(with_peaks(before, {.gauges = {.held = Bytes{}, .threads = 0}}), before);
}

TEST(Peaks, MergingTwoUsagesLeavesTheTotalsAlone) {
  Usage usage{.peak_memory = mib(5), .oom_kills = 1};
  usage.raise_peaks(Usage{.peak_memory = mib(3), .peak_held = mib(2), .oom_kills = 4});
  EXPECT_EQ(usage, (Usage{.peak_memory = mib(5), .peak_held = mib(2), .oom_kills = 1}));
}

TEST(RateLimit, AllowsEightInARowAndThenEveryTenth) {
  RateLimit limit;
  const auto answers = [&limit](int samples, bool is_wanted) {
    std::string text;
    while (samples-- > 0) text += limit.allows(is_wanted) ? 'y' : '-';
    return text;
  };
  EXPECT_EQ(answers(28, true), "yyyyyyyy---------y---------y");
  EXPECT_EQ(answers(80, false), std::string(80, '-'));
  EXPECT_EQ(answers(9, true), "yyyyyyyy-");
}

TEST(Sources, GpuLoadsComeOnlyFromARecentAccount) {
  using std::chrono::seconds;
  const device::Account account{.devices = {{.id = "a", .latest = {1, gib(2), 40}}},
                                .sampled = seconds(100)};
  Sample sample{.time = seconds(110)};
  add_gpus(sample, account, seconds(9));
  EXPECT_TRUE(sample.gpus.empty());
  add_gpus(sample, account, seconds(10));
  EXPECT_EQ(sample.gpus.at("a").memory, gib(2));
  EXPECT_EQ(sample.gpus.at("a").utilization, 40);
}

}  // namespace
}  // namespace pinfold::sample
