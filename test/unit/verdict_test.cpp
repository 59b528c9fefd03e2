#include "report/verdict.h"

#include <gtest/gtest.h>

#include <csignal>

namespace pinfold::report {
namespace {

const Exit kSuccess{.code = 0};
const Exit kFailure{.code = 3};
const Exit kSigkill{.signal = SIGKILL};

TEST(Verdict, IsOomOnlyForADeathAtTheJobsOwnLimit) {
  EXPECT_EQ(verdict({kSigkill, true}).reason, Reason::oom);
  EXPECT_EQ(verdict({Exit{.code = 137}, true}).reason, Reason::oom);
  EXPECT_EQ(verdict({kSuccess, true}).reason, Reason::exited);
  EXPECT_EQ(verdict({Exit{.code = 137}, false}).reason, Reason::exited);
  EXPECT_EQ(verdict({kSigkill, false}).reason, Reason::signaled);
  EXPECT_EQ(verdict({Exit{.signal = SIGTERM}, true}).reason, Reason::signaled);
  EXPECT_EQ(verdict({.exit = kSigkill, .limit_exceeded = true, .killed = true}).reason,
            Reason::signaled);
}

TEST(Verdict, ALossComesBeforeATimeLimitAndThatBeforeMemory) {
  EXPECT_EQ(verdict({.exit = kSigkill, .limit_exceeded = true, .timed_out = true}).reason,
            Reason::timeout);
  EXPECT_EQ(verdict({.exit = kSuccess, .timed_out = true}), (Verdict{kSuccess, Reason::timeout}));
  EXPECT_EQ(verdict({.timed_out = true, .lost = true}), (Verdict{{}, Reason::lost}));
}

TEST(Verdict, AJobInWhichNothingRanHasNoExit) {
  EXPECT_EQ(verdict({}), Verdict{});
  EXPECT_EQ(verdict({.killed = true}), Verdict{});
  EXPECT_EQ(verdict({.open_tasks = 1}), Verdict{});
}

TEST(Verdict, ATaskThatFinishCutsShortDiedOfSigkillAndNotOfMemory) {
  const Verdict cut_short{kSigkill, Reason::signaled};
  EXPECT_EQ(verdict({.open_tasks = 1, .found_processes = true}), cut_short);
  EXPECT_EQ(verdict({.limit_exceeded = true, .open_tasks = 1, .found_processes = true}), cut_short);
  EXPECT_EQ(verdict({.killed = true, .open_tasks = 1}), cut_short);
  EXPECT_EQ(verdict({.lost = true, .open_tasks = 1, .found_processes = true}),
            (Verdict{{}, Reason::lost}));
}

TEST(Verdict, OnlyAKillSpoilsAnotherTasksSuccess) {
  EXPECT_EQ(verdict({.exit = kSuccess, .open_tasks = 1, .found_processes = true}).exit, kSuccess);
  EXPECT_EQ(verdict({.exit = kSuccess, .killed = true, .open_tasks = 1}).exit, kSigkill);
  EXPECT_EQ(verdict({.exit = kSuccess, .killed = true}).exit, kSuccess);
  EXPECT_EQ(verdict({.exit = kFailure, .killed = true, .open_tasks = 1}).exit, kFailure);
}

TEST(Verdict, TheFirstFailureStandsForTheJob) {
  EXPECT_EQ(combine_exits(std::nullopt, kSuccess), kSuccess);
  EXPECT_EQ(combine_exits(kSuccess, kFailure), kFailure);
  EXPECT_EQ(combine_exits(kFailure, kSigkill), kFailure);
  EXPECT_EQ(combine_exits(kFailure, kSuccess), kFailure);
  EXPECT_EQ(combine_exits(kSuccess, std::nullopt), kSuccess);
}

TEST(Verdict, EachCauseGivesItsReason) {
  using enum Reason;
  const Circumstances all_left{.exit = kSigkill, .limit_exceeded = true};
  const Circumstances one_stays{.exit = kSuccess, .open_tasks = 1};
  const Circumstances none_spoke{.open_tasks = 1, .found_processes = true};
  const Circumstances none_came{};
  const std::pair<Cause, std::array<Reason, 4>> rows[] = {
      {Cause::none, {oom, exited, signaled, exited}},
      {Cause::ended, {oom, exited, lost, exited}},
      {Cause::cancelled, {signaled, signaled, lost, exited}},
      {Cause::time_limit, {timeout, timeout, timeout, timeout}},
      {Cause::given_up, {oom, lost, lost, lost}},
      {Cause::lost, {lost, lost, lost, lost}}};
  for (const auto& [cause, reasons] : rows) {
    size_t column = 0;
    for (const Circumstances& known : {all_left, one_stays, none_spoke, none_came}) {
      EXPECT_EQ(verdict(with_cause(known, cause)).reason, reasons[column])
          << "cause " << static_cast<int>(cause) << ", column " << column;
      ++column;
    }
  }
}

TEST(Verdict, ACauseTakesNothingAway) {
  const Circumstances known = with_cause({.timed_out = true, .killed = true}, Cause::ended);
  EXPECT_TRUE(known.timed_out && known.killed);
}

}  // namespace
}  // namespace pinfold::report
