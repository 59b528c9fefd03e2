#include <gtest/gtest.h>

#include "job/idle_clock.h"
#include "resource/host_count.h"

namespace pinfold::job {
namespace {

using namespace std::chrono_literals;

// A job with the cards a and b, whose one process is on both. Each minute has one sample.
class IdleGpusTest : public testing::Test {
 protected:
  static constexpr pid_t kPid = 7;
  static constexpr std::nullopt_t kUnknown = std::nullopt;

  static device::Reading card(const char* id, std::optional<double> percent) {
    return {.id = id,
            .lists_memory = true,
            .lists_utilization = percent.has_value(),
            .processes = {{kPid, mib(1), percent}}};
  }

  void sample(const std::vector<device::Reading>& readings, Duration span = 1min) {
    account_.add(readings, {{kPid, std::nullopt}}, span);
    account_.sampled += span;
  }

  IdleAction look() {
    const GpuTotals before = std::exchange(totals_, GpuTotals::of(account_));
    clock_ = clock_.after(idle_between(before, totals_, 5min), limits_);
    return clock_.action;
  }

  // A letter for what each minute calls for: w to warn, e to end.
  std::string minutes(int count, std::optional<double> a, std::optional<double> b = 0) {
    std::string actions;
    for (int i = 0; i < count; ++i) {
      sample({card("a", a), card("b", b)});
      actions += ".we"[static_cast<int>(look())];
    }
    return actions;
  }

  device::Account account_ = device::Account::open({.devices = {"a", "b", "/dev/fpga0"}}, {});
  GpuTotals totals_ = GpuTotals::of(account_);
  IdleLimits limits_{3min, 5min};
  IdleClock clock_;
};

TEST_F(IdleGpusTest, WorkOutsideTheJobIsUseOfItsOwnCardButNotOfASharedOne) {
  device::Reading busy = card("a", 0);
  busy.utilization = 90;
  busy.processes.push_back({kPid + 1, mib(1), 90});
  const auto three_minutes = [&] {
    for (int i = 0; i < 3; ++i) sample({busy, card("b", 0)});
    return look();
  };
  EXPECT_EQ(three_minutes(), IdleAction::none);
  account_.devices[0].share = gib(1);
  busy.processes[0].utilization.reset();
  busy.processes.push_back({kPid, mib(1), 0});
  EXPECT_EQ(three_minutes(), IdleAction::none) << "one of its processes has no figure";
  busy.processes.erase(busy.processes.begin());
  EXPECT_EQ(three_minutes(), IdleAction::warn);
}

TEST_F(IdleGpusTest, OneWarningComesFirstAndThenTheEnd) {
  EXPECT_EQ(minutes(5, 0), "..w.e");
}

TEST_F(IdleGpusTest, WithoutAnEndThereIsOnlyTheWarning) {
  limits_.end.reset();
  EXPECT_EQ(minutes(9, 0), "..w......");
}

TEST_F(IdleGpusTest, TheLeastUseStartsItAllAgain) {
  EXPECT_EQ(minutes(4, 0), "..w.");
  EXPECT_EQ(minutes(1, 1), ".");
  EXPECT_EQ(minutes(5, 0), "..w.e");
}

TEST_F(IdleGpusTest, UseBetweenTwoLooksCounts) {
  EXPECT_EQ(minutes(4, 0), "..w.");
  sample({card("a", 0), card("b", 40)});
  EXPECT_EQ(minutes(3, 0), "...");
}

TEST_F(IdleGpusTest, OneBusyGpuKeepsTheJob) {
  EXPECT_EQ(minutes(9, 0, 80), ".........");
}

TEST_F(IdleGpusTest, AGpuWithoutFiguresMayBeBusy) {
  EXPECT_EQ(minutes(9, 0, kUnknown), ".........");
  EXPECT_EQ(minutes(4, 0), "..w.");
  EXPECT_EQ(minutes(1, kUnknown), ".");
  EXPECT_EQ(minutes(3, 0), "..w");
}

TEST_F(IdleGpusTest, GpusThatTheJobNeverOpenedAreIdle) {
  const auto empty = [](const char* id) {
    return device::Reading{.id = id, .lists_memory = true, .lists_utilization = true};
  };
  sample({empty("a"), empty("b")}, 3min);
  EXPECT_EQ(look(), IdleAction::warn);
}

TEST_F(IdleGpusTest, TimeWithoutAnAnswerFromTheDriverDoesNotCount) {
  EXPECT_EQ(minutes(4, 0), "..w.");
  for (int i = 0; i < 9; ++i) {
    EXPECT_EQ(look(), IdleAction::none);
    sample({card("a", 0), {.id = "b", .late = true}});
    EXPECT_EQ(look(), IdleAction::none);
  }
  EXPECT_EQ(clock_.idle, 4min);
}

TEST_F(IdleGpusTest, OneSampleDoesNotSpeakForALongGap) {
  EXPECT_EQ(minutes(4, 0), "..w.");
  sample({card("a", 0), card("b", 0)}, 1h);
  EXPECT_EQ(look(), IdleAction::none);
  EXPECT_EQ(minutes(3, 0), "..w");
}

TEST_F(IdleGpusTest, ALateWarningLeavesTheUserHerWholeTime) {
  sample({card("a", 0), card("b", 0)}, 5min);
  EXPECT_EQ(look(), IdleAction::warn);
  EXPECT_EQ(minutes(2, 0), ".e");
}

TEST_F(IdleGpusTest, AJobWithoutGpusIsNeverIdle) {
  account_ = device::Account::open({.devices = {"/dev/fpga0"}}, {});
  EXPECT_EQ(minutes(9, 0), ".........");
}

TEST(HostCount, OnlyAJobThatIsKnownToHaveOneHostHasOne) {
  EXPECT_TRUE(has_one_host(Origin{.scheduler = "slurm", .id = "12_3", .host_count = 1}));
  EXPECT_TRUE(has_one_host(Origin{.scheduler = kOtherScheduler, .id = "12.1"}));
  EXPECT_FALSE(has_one_host(Origin{.scheduler = "slurm", .id = "12", .host_count = 2}));
  EXPECT_FALSE(has_one_host(Origin{.scheduler = "slurm", .id = "12+0", .host_count = 1}));
  EXPECT_FALSE(has_one_host(Origin{.scheduler = "slurm", .id = "12"}));
  EXPECT_FALSE(has_one_host(std::nullopt));
}

}  // namespace
}  // namespace pinfold::job
