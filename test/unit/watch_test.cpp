#include "report/watch.h"

#include <gmock/gmock.h>

namespace pinfold::report {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

Report at_its_limits() {
  Report report{.wall_time = 100s};
  report.grant = {.cpus = {0, 1}, .memory = gib(1), .swap = gib(1), .pids = 4};
  report.usage = {.user_time = 190s,
                  .system_time = 10s,
                  .peak_memory = gib(9),
                  .peak_held = gib(2),
                  .peak_processes = 4};
  return report;
}

TEST(WatchMode, AJobAtItsLimitsIsNotHit) {
  EXPECT_THAT(effects_of_enforcing(at_its_limits(), {.time_limit = 100s, .page_cache = gib(7)}),
              IsEmpty());
}

TEST(WatchMode, EachLimitCountsUnlessTheSchedulerHasSetIt) {
  Report report = at_its_limits();
  report.usage.user_time = 300s;
  report.usage.peak_held = gib(3);
  report.usage.peak_processes = 5;
  report.devices = {{.id = "GPU-a", .figures = {.peak_memory = gib(1)}}};
  EXPECT_THAT(effects_of_enforcing(report, {}),
              ElementsAre("oom_kill", "pids_limit", "gpu_limit", "cpu_limit"));
  EXPECT_THAT(effects_of_enforcing(report, {.limits_are_ours = false}), IsEmpty());
}

}  // namespace
}  // namespace pinfold::report
