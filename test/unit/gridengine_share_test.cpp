// How a host's use is shared out among the accounting lines of a job's tasks.
#include <gmock/gmock.h>

#include "execd_plugin/gridengine/host_share.h"
#include "gridengine_samples.h"

namespace pinfold::gridengine {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::Key;
using testing::Not;
using testing::Pair;

// One host of a job. In kUsage the task's largest process had 10680 KiB.
class GridEngineShare : public testing::Test {
 protected:
  using Place = EndedTask::Place;

  Variables end(Place place, const Usage& own = {}) {
    return charge({place, values_of(kUsage), own, is_summed, takes_any_key}, host, site, charged);
  }

  report::Report host;
  Settings site;
  bool is_summed = false;
  bool takes_any_key = false;
  Charged charged;
};

Variables cpu_line(const char* user, const char* system) {
  return {{"ru_utime", user}, {"ru_stime", system}};
}

TEST_F(GridEngineShare, TheMasterTaskHasAllThatOtherTasksDoNot) {
  host.usage = {.user_time = 10s, .system_time = 3s, .peak_memory = gib(9), .peak_held = gib(1)};
  EXPECT_EQ(end(Place::among_others, {.user_time = 4s, .system_time = 2s}),
            cpu_line("4.000000", "2.000000"));
  EXPECT_EQ(
      end(Place::master),
      (Variables{{"ru_utime", "6.000000"}, {"ru_stime", "1.000000"}, {"ru_maxrss", "1048576"}}));
}

TEST_F(GridEngineShare, TheTotalHoldsWhereTheKernelSplitsItDifferently) {
  host.usage = {.user_time = 10s, .system_time = 1s};
  charged = charged_with({.user_time = 4s, .system_time = 2s});
  EXPECT_EQ(end(Place::master), cpu_line("5.000000", "0.000000"));
  charged = charged_with({.user_time = 10500ms, .system_time = 0s});
  EXPECT_EQ(end(Place::master), cpu_line("0.000000", "0.500000"));
}

TEST_F(GridEngineShare, EachLastTaskHasWhatWasUsedSinceTheOneBefore) {
  host.usage = {.user_time = 10s, .system_time = 1s};
  EXPECT_EQ(end(Place::last), cpu_line("10.000000", "1.000000"));
  host.usage = {.user_time = 25s, .system_time = 1s};
  EXPECT_EQ(end(Place::last), cpu_line("15.000000", "0.000000"));
}

TEST_F(GridEngineShare, UnknownOrSmallerFiguresLeaveTheShepherdsOwn) {
  host.usage = {.peak_held = kib(4)};
  EXPECT_THAT(end(Place::among_others), testing::IsEmpty());
  host.usage.user_time = host.usage.system_time = 1s;
  EXPECT_EQ(end(Place::master), cpu_line("0.829973", "0.857841"));
}

TEST_F(GridEngineShare, OfSeparateLinesOneShowsEachNewPeak) {
  host.usage = {.peak_held = kib(50'000)};
  EXPECT_THAT(end(Place::among_others), testing::IsEmpty());
  EXPECT_EQ(end(Place::last), (Variables{{"ru_maxrss", "50000"}}));
  EXPECT_THAT(end(Place::last), testing::IsEmpty());
  host.usage = {.peak_held = kib(70'000)};
  EXPECT_EQ(end(Place::last), (Variables{{"ru_maxrss", "70000"}}));
}

TEST_F(GridEngineShare, SummedLinesAddUpToThePeak) {
  is_summed = true;
  EXPECT_EQ(end(Place::among_others), (Variables{{"ru_maxrss", "10680"}}));
  host.usage = {.peak_held = kib(50'680)};
  EXPECT_EQ(end(Place::last), (Variables{{"ru_maxrss", "40000"}}));
  EXPECT_EQ(end(Place::master), (Variables{{"ru_maxrss", "0"}}));
}

class GridEngineGpuShare : public GridEngineShare {
 protected:
  GridEngineGpuShare() {
    host.devices = {{.figures = {.peak_memory = gib(3), .mean_utilization = 80}},
                    {.figures = {.peak_memory = gib(2), .mean_utilization = 40}}};
    site.usage = {{"ru_ixrss", GpuFigure::peak_memory_bytes},
                  {"ru_nswap", GpuFigure::utilization_percent},
                  {"ru_idrss", GpuFigure::energy_joules}};
  }
};

TEST_F(GridEngineGpuShare, FiguresGoWhereTheSiteSaysAndUnknownOnesNowhere) {
  EXPECT_EQ(end(Place::master), (Variables{{"ru_ixrss", "5368709120"}, {"ru_nswap", "60"}}));
}

TEST_F(GridEngineGpuShare, AllFiguresGoToAnExecdThatTakesAnyKey) {
  site = {};
  takes_any_key = true;
  EXPECT_EQ(end(Place::master), (Variables{{"gpu_count", "2"},
                                           {"gpu_peak_memory_bytes", "5368709120"},
                                           {"gpu_utilization_percent", "60"},
                                           {"rogue_count", "0"}}));
}

TEST_F(GridEngineGpuShare, AnotherHostGivesEachFigureOnceAndNoPercentage) {
  EXPECT_THAT(end(Place::among_others), testing::IsEmpty());
  EXPECT_EQ(end(Place::last), (Variables{{"ru_ixrss", "5368709120"}}));
  host.devices[0].energy_joules = 700;
  host.usage.oom_kills = 1;
  takes_any_key = true;
  const Variables later = end(Place::last);
  EXPECT_THAT(later, Contains(Pair("ru_ixrss", "0")));
  EXPECT_THAT(later, Contains(Pair("ru_idrss", "700")));
  EXPECT_THAT(later, Contains(Pair("oom_kills", "1")));
  EXPECT_THAT(later, Not(Contains(Key("rogue_count"))));
}

}  // namespace
}  // namespace pinfold::gridengine
