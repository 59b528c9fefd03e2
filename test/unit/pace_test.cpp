#include "sample/pace.h"

#include <gtest/gtest.h>

#include <vector>

namespace pinfold::sample {
namespace {

using namespace std::chrono_literals;
using Moments = std::vector<Duration>;

Moments follow(Pace& pace, Duration now, size_t samples, bool idle) {
  Moments moments;
  while (moments.size() < samples) moments.push_back(now = pace.next(now, idle));
  return moments;
}

TEST(Pace, AYoungJobIsSampledOftenAndThenOnTheBeat) {
  Pace pace(1s);
  EXPECT_EQ(follow(pace, 10007ms, 7, false),
            (Moments{10057ms, 10157ms, 10357ms, 10757ms, 11557ms, 12s, 13s}));
  EXPECT_EQ(pace.next(15300ms, false), 16s) << "after a sample that was late";
  EXPECT_EQ(Pace(10ms).next(1003ms, false), 1010ms);
}

TEST(Pace, ADormantJobIsSampledOnEveryFourthBeatUntilItRuns) {
  Pace pace(1s);
  follow(pace, 0s, 6, false);
  EXPECT_EQ(follow(pace, 2s, 10, true), (Moments{3s, 4s, 5s, 6s, 7s, 8s, 9s, 12s, 16s, 20s}));
  EXPECT_EQ(pace.next(20s, false), 21s);
  EXPECT_EQ(pace.next(21s, true), 22s);
}

}  // namespace
}  // namespace pinfold::sample
