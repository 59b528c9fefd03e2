// What a job's page sees, and what it must not see.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <random>

#include "report/html/markup.h"
#include "report/story/findings.h"

namespace pinfold::story {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr double kOneGib = 1 << 30;
constexpr size_t kStoryPoints = 80;

// A value for each point, by its number.
template <typename Value>
Curve curve_of(Value value) {
  Curve curve;
  for (size_t i = 0; i < kStoryPoints; ++i) curve.emplace_back(value(static_cast<double>(i)));
  return curve;
}

Curve level(double value) {
  return Curve(kStoryPoints, value);
}

Curve changes_at(double point, double before, double after) {
  return curve_of([=](double i) { return i < point ? before : after; });
}

class Findings : public testing::Test {
 protected:
  Findings() {
    if (const char* zone = std::getenv("TZ")) zone_ = zone;
    setenv("TZ", "UTC", 1);
    job_.host = "a";
    job_.started = "2026-01-05T09:00:00.000Z";
    job_.exit.code = 0;
    job_.requested.cpus = 4;
    job_.grant.memory = gib(8);
    job_.timeline = Timeline{.points = kStoryPoints, .cpus = level(4), .held = level(kOneGib)};
    set_interval(3min);
  }
  ~Findings() override { zone_ ? setenv("TZ", zone_->c_str(), 1) : unsetenv("TZ"); }

  void set_interval(Duration interval) {
    line().interval = interval;
    job_.wall_time = interval * kStoryPoints;
  }
  Timeline& line() { return job_.timeline.value(); }

  // Another host, which is as `job_` is now.
  void add_host(const std::string& name, double busy_cpus) {
    report::Report& host = others_.emplace_back(job_);
    host.host = name;
    host.usage.user_time = std::chrono::round<Duration>(job_.wall_time.value() * busy_cpus);
    host.usage.system_time = 0s;
  }

  void add_gpu(const std::string& number, const Curve& busy) {
    line().gpus.push_back({"GPU-" + number, busy, level(kOneGib)});
    device::Usage& gpu = job_.devices.emplace_back();
    gpu.id = "GPU-" + number;
    gpu.number = number;
    double sum = 0;
    for (const auto& value : busy) sum += value.value_or(0);
    gpu.figures.mean_utilization = sum / kStoryPoints;
  }

  [[nodiscard]] std::vector<std::string> seen() const {
    const accounting::Run run = others_.empty() ? accounting::Run{job_} : others_;
    std::vector<std::string> texts;
    for (const Finding& finding : findings_of(run, recording_of(run))) {
      if (finding.weight != Weight::all_is_well) texts.push_back(finding.text);
    }
    return texts;
  }

  report::Report job_;
  accounting::Run others_;
  std::optional<std::string> zone_;
};

TEST_F(Findings, HealthyNoiseRaisesNoAlarm) {
  job_.running = true;
  std::mt19937 random(1);
  const auto noise = [&](double mean, double spread) {
    return curve_of([&](double) { return mean + spread * (random() % 2001 / 1000.0 - 1); });
  };
  for (int round = 0; round < 300; ++round) {
    line().cpus = noise(3, 1);
    line().held = noise(4 * kOneGib, kOneGib);
    line().io_stall = noise(10, 10);
    ASSERT_THAT(seen(), IsEmpty()) << round;
  }
}

TEST_F(Findings, IdleSince) {
  line().cpus = changes_at(60, 4, 0.001);
  EXPECT_THAT(seen(), ElementsAre("idle since 12:00 UTC: almost no work for its last 1 h 0 min"));
  line().cpus = level(0);
  EXPECT_THAT(seen(), ElementsAre("idle since 09:00 UTC: almost no work for all of its 4 h 0 min"));
}

TEST_F(Findings, AShortPauseAtTheEndMattersOnlyWhileTheJobRuns) {
  line().cpus = changes_at(77, 4, 0);
  EXPECT_THAT(seen(), IsEmpty());
  job_.running = true;
  EXPECT_THAT(seen(), ElementsAre("idle since 12:51 UTC: almost no work for 9 min 0 s"));
  line().cpus = changes_at(79, 4, 0);
  EXPECT_THAT(seen(), IsEmpty());
}

TEST_F(Findings, ALongPauseInTheMiddle) {
  line().cpus = curve_of([](double i) { return i >= 20 && i < 60 ? 0 : 4; });
  EXPECT_THAT(seen(), ElementsAre(StartsWith("idle from 10:00 UTC to 12:00 UTC")));
}

TEST_F(Findings, TimesAreLocalAndHaveADateInARunOfTwoDays) {
  line().cpus = changes_at(60, 4, 0);
  setenv("TZ", "CET-1", 1);
  EXPECT_THAT(seen(), ElementsAre(StartsWith("idle since 13:00 CET")));
  setenv("TZ", "NZDT-13", 1);
  EXPECT_THAT(seen(), ElementsAre(StartsWith("idle since 2026-01-06 01:00 NZDT")));
  job_.started.reset();
  EXPECT_THAT(seen(), ElementsAre(StartsWith("idle since 3 h 0 min after the start")));
}

TEST_F(Findings, AVeryShortJobIsNotJudged) {
  set_interval(500ms);
  job_.running = true;
  line().cpus = changes_at(10, 4, 0);
  line().held = curve_of([](double i) { return i * kOneGib / 20; });
  line().io_stall = changes_at(10, 90, 0);
  add_gpu("0", changes_at(10, 100, 0));
  EXPECT_THAT(seen(), IsEmpty());
}

TEST_F(Findings, SuspendedTimeIsNotIdleTime) {
  job_.running = true;
  line().cpus = changes_at(40, 4, 0);
  add_gpu("0", changes_at(40, 90, 0));
  job_.suspended = 2h;
  EXPECT_THAT(seen(), IsEmpty());
  job_.suspended = 10min;
  EXPECT_THAT(seen(), ElementsAre(HasSubstr("may include suspended time")));
}

TEST_F(Findings, WorkOnAGpuOrADiskIsWork) {
  line().cpus = level(0.01);
  line().read = changes_at(40, 1e8, 0);
  add_gpu("0", curve_of([](double i) { return i < 40 ? 0 : 90; }));
  EXPECT_THAT(seen(), IsEmpty());
}

TEST_F(Findings, WhatIsNotKnownIsNotIdle) {
  std::fill(line().cpus.begin() + 40, line().cpus.end(), std::nullopt);
  EXPECT_THAT(seen(), IsEmpty());
  line().cpus = level(4);
  job_.wall_time = 10h;
  EXPECT_THAT(seen(), IsEmpty());
  job_.timeline.reset();
  EXPECT_THAT(seen(), IsEmpty());
}

TEST_F(Findings, SteadyGrowthIsFollowedToTheLimit) {
  line().held = curve_of([](double i) { return kOneGib * (1 + (i + 1) / 20); });
  EXPECT_THAT(seen(),
              ElementsAre("memory grew steadily, by 1 GiB an hour, so a longer run may need more"));
  job_.running = true;
  EXPECT_THAT(
      seen(),
      ElementsAre("memory grows steadily, and will reach the limit in about 3 h (1 GiB an hour)"));
  job_.requested.time_limit = 6h;
  EXPECT_THAT(seen(), ElementsAre(HasSubstr("but will last until the time limit")));
  job_.grant.memory.reset();
  EXPECT_THAT(seen(), ElementsAre("memory grows steadily, by 1 GiB an hour"));
}

TEST_F(Findings, GrowthIsSeenThroughSomeNoise) {
  job_.running = true;
  line().held = curve_of([](double i) { return kOneGib * (1 + i / 20 + std::sin(i * 2) / 20); });
  EXPECT_THAT(seen(), ElementsAre(HasSubstr("will reach the limit in about 3 h")));
}

TEST_F(Findings, ARiseThatHasLevelledOffIsNoGrowth) {
  job_.running = true;
  for (const double end : {10, 40, 60, 70, 74}) {
    line().held = curve_of([=](double i) { return kOneGib * (1 + std::min(i, end) / 20); });
    EXPECT_THAT(seen(), IsEmpty()) << end;
  }
  line().held = curve_of([](double i) { return 6 * kOneGib * (1 - std::exp(-i / 25)); });
  EXPECT_THAT(seen(), IsEmpty());
  line().held = changes_at(60, kOneGib, 4 * kOneGib);
  EXPECT_THAT(seen(), IsEmpty());
}

TEST_F(Findings, ASpikeNamesTheProgramThatMadeIt) {
  line().held[50] = 6 * kOneGib;
  EXPECT_THAT(seen(), ElementsAre("memory spiked to 6 GiB at 11:31 UTC, from its usual 1 GiB"));
  job_.programs = {{"earlier", 1, 1h, gib(5), 1h}, {"small", 1, 1h, mib(5), 151min}};
  EXPECT_THAT(seen(), ElementsAre(testing::EndsWith("usual 1 GiB")));
  job_.programs.push_back({"sort", 1, 1min, gib(5), 152min});
  EXPECT_THAT(
      seen(),
      ElementsAre("memory spiked to 6 GiB at 11:32 UTC, from its usual 1 GiB: sort held 5 GiB"));
}

TEST_F(Findings, NeitherAHillNorATinyBumpIsASpike) {
  line().held = curve_of([](double i) { return kOneGib * (6 - std::abs(i - 40) / 7); });
  EXPECT_THAT(seen(), IsEmpty());
  line().held = level(1e6);
  line().held[50] = 1e7;
  EXPECT_THAT(seen(), IsEmpty());
}

TEST_F(Findings, AnOomKillHasItsVictimAndItsTime) {
  job_.oom_victims = {{61min, "python", 77, gib(7)}, {2h}};
  EXPECT_THAT(
      seen(),
      ElementsAre("out of memory at 10:01 UTC: the kernel killed python (pid 77), which held 7 GiB",
                  "out of memory at 11:00 UTC: the kernel killed a process"));
}

TEST_F(Findings, Waiting) {
  job_.running = true;
  line().io_stall = changes_at(20, 60, 1);
  line().memory_stall = changes_at(60, 0, 40);
  line().cpu_stall = curve_of([](double i) { return std::fmod(i, 4) == 2 ? 50 : 0; });
  EXPECT_THAT(
      seen(),
      ElementsAre("waited for I/O 60% of the time from 09:00 UTC to 10:00 UTC",
                  "waited for a CPU 50% of the time during 1 h 0 min in all, first at 09:06 UTC",
                  "has waited for memory 40% of the time since 12:00 UTC"));
}

TEST_F(Findings, ARunningJobIsToldOfUnusedCpusAndFullMemory) {
  line().cpus = level(1);
  line().held = level(7.76 * kOneGib);
  EXPECT_THAT(seen(), IsEmpty());
  job_.running = true;
  EXPECT_THAT(seen(), ElementsAre("memory has reached 97% of the limit since 12:57 UTC",
                                  "has kept at most 1.0 of its 4 CPUs busy so far"));
}

TEST_F(Findings, AShortWaitIsNormal) {
  line().io_stall = changes_at(3, 90, 1);
  EXPECT_THAT(seen(), IsEmpty());
}

TEST_F(Findings, AnIdleGpuAndALaggingOne) {
  add_gpu("0", level(90));
  add_gpu("1", level(80));
  EXPECT_THAT(seen(), IsEmpty());
  add_gpu("2", changes_at(20, 90, 0));
  add_gpu("3", level(30));
  EXPECT_THAT(seen(), ElementsAre("GPU 2 idle since 10:00 UTC",
                                  "uneven work: GPU 3 was 30% busy, and the busiest GPU 90%"));
}

TEST_F(Findings, AnIdleHostAndALaggingOne) {
  add_host("a", 4);
  add_host("b", 3);
  EXPECT_THAT(seen(), IsEmpty());
  line().cpus = level(1);
  add_host("c", 1);
  line().cpus = changes_at(20, 4, 0);
  add_host("d", 1);
  EXPECT_THAT(seen(), ElementsAre("d idle since 10:00 UTC, while other hosts worked",
                                  "uneven work: c was 25% busy, and the busiest host 100%"));
}

TEST_F(Findings, HostsThatStopTogetherAreOneIdleJob) {
  line().cpus = changes_at(40, 4, 0);
  add_host("a", 2);
  add_host("b", 2);
  EXPECT_THAT(seen(), ElementsAre(StartsWith("idle since 11:00 UTC")));
}

TEST(Narrowing, KeepsEachPeakInItsPlace) {
  for (size_t peak = 0; peak < kStoryPoints; ++peak) {
    Steps steps;
    for (size_t i = 0; i < kStoryPoints; ++i)
      steps.push_back({i * 1.0, i + 1.0, i == peak ? 9.0 : 1.0});
    const Curve parts = narrowed(steps, kStoryPoints, 60);
    EXPECT_EQ(std::ranges::count(parts, 9.0), 1);
    EXPECT_EQ(std::ranges::count(parts, 1.0), 59);
    EXPECT_NEAR(std::ranges::max_element(parts) - parts.begin(), peak * 0.75, 1);
  }
}

TEST(Scales, ReachTheHighestValueInFewSteps) {
  for (const Unit unit : {Unit::count, Unit::bytes, Unit::percent, Unit::seconds}) {
    for (double highest = 0.01; highest < 1e18; highest *= 1.37) {
      const Scale scale = scale_for(highest, unit, 4);
      EXPECT_GE(scale.top, highest * (1 - 1e-6));
      EXPECT_LE(scale.ticks().size(), 5U) << highest;
    }
  }
}

TEST(Markup, EscapesTextAndAttributes) {
  const std::string hostile = "<a b=\"'&\033\xff\xe2\x80\xa8";
  const std::string safe = R"(&#60;a b=&#34;&#39;&#38;\x1b\xff\xe2\x80\xa8)";
  EXPECT_EQ(html::element("p", {{"class", hostile}}, hostile).source(),
            "<p class=\"" + safe + "\">" + safe + "</p>");
}

}  // namespace
}  // namespace pinfold::story
