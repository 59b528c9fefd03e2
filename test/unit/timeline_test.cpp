#include <gmock/gmock.h>

#include <algorithm>

#include "base/json.h"
#include "proc/oom_log.h"
#include "report/report.h"
#include "sample/programs.h"
#include "sample/tracks.h"

namespace pinfold::timeline_test {
namespace {

using namespace std::chrono_literals;
using sample::Sample;
using sample::Tracks;
using testing::Each;
using testing::ElementsAre;
using testing::Field;

Sample using_up(Duration cpu_time, std::optional<Bytes> held) {
  return {.gauges = {.held = held}, .totals = {cpu_time, Duration{}}};
}

TEST(Timeline, AMonthOfSamplesKeepsItsOneSpike) {
  constexpr Duration kMonth = 30 * 24h;
  constexpr Duration kSpike = 17 * 24h + 5h + 3s;
  Tracks tracks{.interval = 1s};
  for (Duration age = 1s; age <= kMonth; age += 1s) {
    tracks = with_sample(std::move(tracks), using_up(2 * age, gib(age == kSpike ? 9 : 1)), age);
  }
  Timeline timeline = timeline_of(tracks);
  EXPECT_LE(timeline.points, sample::kMostPoints);
  EXPECT_GE(timeline.points, sample::kMostPoints / 2);
  EXPECT_GE(timeline.interval * timeline.points, kMonth);
  EXPECT_THAT(timeline.cpus, Each(2));
  EXPECT_EQ(std::exchange(timeline.held.at(kSpike / timeline.interval), gib(1).count),
            gib(9).count);
  EXPECT_THAT(timeline.held, Each(gib(1).count));
}

TEST(Timeline, ItsTailsAddUpToTheWhole) {
  Tracks tracks{.interval = 1s};
  Tracks saved = tracks;
  for (int step = 1; step <= 100; ++step) {
    Sample sample =
        using_up(step * step * 1ms, step > 20 ? std::optional(mib(step)) : std::nullopt);
    // As for a job that sleeps, whose I/O is spread back over many points.
    if (step % 15 == 1) sample.totals.read = mib(step * step);
    if (step > 30 && step < 60) sample.gpus["card"].utilization = step;
    tracks = with_sample(std::move(tracks), sample, step * 700ms);
    if (step % 3 != 0) continue;
    const size_t settled = saved.settled_points();
    const Tracks tail = tail_of(tracks, settled);
    EXPECT_LE(tail.rates[0].track.size(), 15U);
    saved = with_earlier(Json(tail).get<Tracks>(), settled, saved);
    ASSERT_EQ(Json(timeline_of(saved)), Json(timeline_of(tracks))) << step;
  }
}

TEST(Timeline, AJobWithoutASampleHasOnePoint) {
  const Timeline timeline = timeline_of(with_sample({.interval = 1s}, using_up(5ms, {}), 20ms));
  EXPECT_THAT(timeline.cpus, ElementsAre(0.25));
  EXPECT_TRUE(timeline.held.empty());
  EXPECT_TRUE(timeline.io_stall.empty());
}

TEST(Timeline, CpuTimeIsSharedOutBetweenThePointsThatASampleSpans) {
  Tracks tracks = with_sample({.interval = 1s}, using_up(0s, mib(1)), 500ms);
  tracks = with_sample(tracks, using_up(4s, mib(5)), 1500ms);
  tracks = with_sample(tracks, using_up(4s, mib(2)), 4500ms);
  const Timeline timeline = timeline_of(tracks);
  EXPECT_THAT(timeline.cpus, ElementsAre(2, 2, 0, 0, 0));
  EXPECT_THAT(timeline.held, ElementsAre(1 << 20, 5 << 20, 5 << 20, 5 << 20, 2 << 20));
}

TEST(Timeline, AStallDuringASleepIsSpreadOverThatSleep) {
  Sample awake = using_up(0s, {});
  awake.totals.io_stall.some = 0s;
  Tracks tracks = with_sample({.interval = 1s}, awake, 1s);
  tracks = with_sample(tracks, using_up(0s, {}), 2s);
  awake.totals.io_stall.some = 1500ms;
  EXPECT_THAT(timeline_of(with_sample(tracks, awake, 3s)).io_stall, ElementsAre(0, 75, 75));
}

TEST(Timeline, TheFirstIoOnCgroupV1IsAtItsOwnTime) {
  Tracks tracks = with_sample({.interval = 1s}, using_up(0s, {}), 2s);
  Sample writing = using_up(0s, {});
  writing.totals.written = Bytes{600};
  EXPECT_THAT(timeline_of(with_sample(tracks, writing, 3s)).written,
              ElementsAre(std::nullopt, std::nullopt, 600));
}

TEST(Timeline, AnUnsavedPeakIsWhereTheSavedTracksEnd) {
  Tracks tracks = with_sample({.interval = 1s}, using_up(0s, mib(1)), 1s);
  tracks = with_sample(tracks, using_up(0s, mib(2)), 2s);
  const auto held = [&](Bytes peak) {
    return timeline_of(with_sample(with_unsaved_peak(tracks, peak, 4s), using_up(0s, {}), 4s)).held;
  };
  EXPECT_THAT(held(mib(9)), ElementsAre(1 << 20, 9 << 20, 2 << 20, 2 << 20));
  EXPECT_THAT(held(mib(2)), ElementsAre(1 << 20, 2 << 20, 2 << 20, 2 << 20));
  tracks = {.interval = 4s};
  EXPECT_THAT(held(mib(9)), ElementsAre(9 << 20));
}

TEST(Timeline, APeakFromBeforeARecordingIsNoSpikeAtItsEnd) {
  const Tracks none{.interval = 1s};
  EXPECT_TRUE(with_unsaved_peak(none, gib(9), 1h).held.empty());
  const Tracks late = with_sample(none, using_up(0s, gib(1)), 1h);
  EXPECT_EQ(timeline_of(with_unsaved_peak(late, gib(9), 1h)).held.back(), gib(1).count);
}

TEST(Timeline, WhatNobodyMeasuredIsUnknown) {
  Sample first = using_up(0s, mib(1));
  first.gpus["GPU-1"] = {1, gib(1), 80};
  Tracks tracks = with_sample({.interval = 1s}, first, 1s);
  tracks.last_held.reset();
  const Timeline timeline = timeline_of(with_sample(tracks, using_up(0s, {}), 2s));
  EXPECT_THAT(timeline.held, ElementsAre(1 << 20, std::nullopt));
  EXPECT_THAT(timeline.gpus.at(0).utilization, ElementsAre(80, std::nullopt));
}

TEST(Timeline, SavedTracksGoOnAsTheOriginalsDo) {
  Tracks kept{.interval = 1s};
  Tracks saved = kept;
  for (int second = 1; second < 400; ++second) {
    Sample now = using_up(second * second * 1ms, mib(second % 37));
    now.gpus["GPU-1"] = {1, mib(second), second % 2 * 77.7};
    kept = with_sample(kept, now, second * 1010ms);
    saved = *decode<Tracks>(dump(with_sample(saved, now, second * 1010ms)));
  }
  EXPECT_EQ(dump(timeline_of(saved)), dump(timeline_of(kept)));
}

TEST(Timeline, TheReportOfALargeCpuJobStaysUnder8KiB) {
  report::Report report{{123456789, 12345}, "0123456789abcdef", std::string(40, 'h'), "username"};
  report.command = std::string(1024, 'c');
  report.labels = {{"account", "chemistry"}, {"name", std::string(60, 'n')}, {"queue", "long"}};
  report.programs.assign(6, {"fifteen-letters", 10000, 100000h, gib(4000), 700h + 1us});
  const Curve percents(sample::kMostPoints, 99);
  const Curve rates(sample::kMostPoints, gib(9).count);
  report.timeline = {0s,
                     32768s,
                     sample::kMostPoints,
                     Curve(percents.size(), 255.25),
                     Curve(percents.size(), gib(4000).count),
                     rates,
                     rates,
                     percents,
                     percents,
                     percents};
  // The members that are null here take some 500 bytes more in a real report.
  EXPECT_LT(encode(report).size() + 500, 8192U);
}

TEST(Timeline, ArraysOfDifferentLengthsAreRefused) {
  EXPECT_TRUE(decode<Timeline>(R"({"interval_seconds":1,"cpus":[1,null],"held_bytes":null})"));
  EXPECT_FALSE(decode<Timeline>(R"({"interval_seconds":1,"cpus":[1,2],"held_bytes":[1]})"));
  EXPECT_FALSE(decode<Timeline>(R"({"interval_seconds":0,"cpus":[1]})"));
  EXPECT_FALSE(decode<Timeline>(R"({"interval_seconds":1,"cpus":[-1]})"));
}

TEST(Programs, TheLeadersSurviveAnyNumberOfOtherNames) {
  std::vector<Program> programs;
  for (int second = 1; second <= 3000; ++second) {
    Sample now{.gauges = {.held = gib(3)},
               .programs = {{concat("step", second), 1, 500ms, mib(9)}}};
    if (second == 7) now.programs.push_back({"spike", 2, 1ms, gib(4)});
    if (second > 1000) now.programs.push_back({"late", second == 1001, 10ms, mib(1)});
    programs = sample::with_programs(std::move(programs), now, second * 1s);
  }
  EXPECT_LT(programs.size(), 30U);
  const std::vector<Program> two = sample::leading_programs(programs, 2);
  ASSERT_THAT(two, ElementsAre(Field(&Program::name, "late"), Field(&Program::name, "spike")));
  EXPECT_EQ(std::tuple(two[0].count, two[0].cpu_time), std::tuple(1, 20s));
  EXPECT_EQ(std::tuple(two[1].count, two[1].peak_held, two[1].peak_at), std::tuple(2, gib(3), 7s));
}

TEST(OomLog, NamesEachVictimOnceWhateverItIsCalled) {
  const std::vector<proc::OomKill> kills = proc::parse_oom_log(
      "6,7,90,-;oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=9,mems_allowed=0,"
      "oom_memcg=/pinfold/7.1,task_memcg=/pinfold/7.1/9,task=a,pid=1,b) c,pid=100,uid=0\n"
      "3,8,91,-;Memory cgroup out of memory: Killed process 100 (a,pid=1,b) c) total-vm:90kB, "
      "anon-rss:60kB, file-rss:8kB, shmem-rss:4kB, UID:0 pgtables:4kB oom_score_adj:0\n"
      "12,9,92,-;Killed process 5 (forged) total-vm:1kB, anon-rss:1kB\n"
      "3,10,93,-;Killed process 101 (next) total-vm:9kB, anon-rss:8kB, file-rss:0kB\n");
  ASSERT_EQ(kills.size(), 2U);
  EXPECT_EQ(std::tuple(kills[0].pid, kills[0].name, kills[0].cgroup, kills[0].held),
            std::tuple(100, "a,pid=1,b) c", "/pinfold/7.1/9", kib(64)));
  EXPECT_EQ(std::tuple(kills[1].pid, kills[1].name, kills[1].cgroup), std::tuple(101, "next", ""));
}

TEST(OomLog, AnotherJobsVictimIsNotOursForHavingOneOfOurPids) {
  const proc::OomKill kill{100, "secret", "/pinfold/7.10/9"};
  EXPECT_TRUE(kill.was_in("/pinfold/7.10", false));
  EXPECT_FALSE(kill.was_in("/pinfold/7.1", true));
  const proc::OomKill in_a_burst{100, "ours"};
  EXPECT_TRUE(in_a_burst.was_in("/pinfold/7.1", true));
  EXPECT_FALSE(in_a_burst.was_in("/pinfold/7.1", false));
}

}  // namespace
}  // namespace pinfold::timeline_test
