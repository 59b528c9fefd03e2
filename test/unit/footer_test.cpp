#include "report/footer.h"

#include <gtest/gtest.h>

#include "report/summary.h"

namespace pinfold::report {
namespace {

using namespace std::chrono_literals;
using FooterLines = std::vector<std::string>;

Report job_for_footer(const char* id, unsigned hosts) {
  Report report{.id = {.job = 15}, .host = "node1", .wall_time = 100s, .exit = {.code = 0}};
  report.origin = {.scheduler = "slurm", .id = id, .host_count = hosts};
  report.requested.cpus = 4;
  report.grant.memory = mib(4096);
  report.usage.user_time = 80s;
  report.usage.system_time = 10s;
  report.usage.peak_held = mib(120);
  report.devices = {{.id = "a", .figures = {.mean_utilization = 12}}, {.id = "/dev/fpga0"}};
  return report;
}

TEST(Footer, ItTellsTheUseAndNamesTheJobAsItsSchedulerDoes) {
  EXPECT_EQ(footer(job_for_footer("12_3", 1), /*may_advise=*/false),
            (FooterLines{"job 12_3 exited with status 0 after 1 min 40 s",
                         "it kept 0.9 of 4 CPUs busy; held up to 120 MiB of its 4 GiB of memory; "
                         "kept 1 GPU 12% busy",
                         "for more, run 'pinfold report --job 12_3'"}));
}

TEST(Footer, OneHostDoesNotSpeakForSeveral) {
  for (const Report& report : {job_for_footer("12", 2), job_for_footer("12+0", 1)}) {
    const FooterLines lines = footer(report);
    ASSERT_EQ(lines.size(), 3U);
    EXPECT_TRUE(lines[1].starts_with("on node1 alone, it kept"));
    EXPECT_EQ(lines[2], "for all its hosts, and for advice, run 'pinfold report --job 12'");
  }
}

TEST(Footer, WhatIsUnknownIsLeftOut) {
  Report report = job_for_footer("12", 1);
  report.usage = {};
  report.devices.clear();
  EXPECT_EQ(footer_use(report).size(), 1U);
}

TEST(IdleGpusInAReport, TheyAreKeptAndSayWhyTheJobEnded) {
  Report report = job_for_footer("12", 1);
  report.idle_gpus = {.since = 10s, .warned_at = 40s, .ended_at = 100s};
  const auto read = decode(encode(report));
  ASSERT_TRUE(read);
  EXPECT_EQ(read->idle_gpus, report.idle_gpus);
  EXPECT_EQ(
      incidents(*read),
      FooterLines{"ended by the site's policy: its GPUs were idle for 1 min 30 s, from 10.0 s "
                  "into the run; ask for GPUs only for work that uses them"});
}

}  // namespace
}  // namespace pinfold::report
