// From a job's end, and the host's state, to Grid Engine's words.
#include <gmock/gmock.h>

#include "execd_plugin/gridengine/accounting.h"
#include "execd_plugin/gridengine/tools/load_values.h"
#include "gridengine_samples.h"
#include "model_machine.h"

namespace pinfold::gridengine {
namespace {

using namespace std::chrono_literals;

JobConfig config_with(const std::string& procedure) {
  std::string text(kMasterConfig);
  if (!procedure.empty()) text.insert(text.find(procedure + "=none") + procedure.size() + 1, "/");
  return *JobConfig::parse(text);
}

int ruled_code(const ShepherdFiles& files, const std::string& procedure = "",
               const std::string& overrun = "") {
  return static_cast<int>(fail_code_of(config_with(procedure), files, false, overrun).failed);
}

ShepherdFiles after_job(int code) {
  return {{.code = code}, true, true, std::string(kUsage), concat(code, '\n')};
}

// sge_shepherd writes no usage once it finds a code.
ShepherdFiles during_job(int code) {
  return {{.code = code}, true, true, std::nullopt, concat(code, '\n')};
}

TEST(GridEngineRuling, NoCodeThatAJobWritesDisablesAQueue) {
  for (int code = -1; code < 256; ++code) {
    EXPECT_THAT(ruled_code(after_job(code), "prolog"),
                testing::AnyOf(0, 12, 13, 14, 25, 26, 28, 30, 38));
    for (const char* procedure : {"prolog", "pe_start", "epilog"}) {
      EXPECT_THAT(ruled_code(during_job(code), procedure),
                  testing::AnyOf(12, 13, 14, 25, 26, 28, 30, 38, 100));
    }
  }
  EXPECT_EQ(ruled_code(after_job(25)), 25);
  EXPECT_EQ(ruled_code({{.code = 0}, true, true, std::string(kUsage), "junk"}), 0);
  EXPECT_EQ(ruled_code({{.signal = 9}, true, true, std::nullopt, "8\n"}, "prolog"), 100);
}

TEST(GridEngineRuling, TheHostsOwnFailuresStand) {
  EXPECT_EQ(ruled_code({.own = {.code = 7}}), 7);
  EXPECT_EQ(ruled_code({{.code = 8}, true, false, std::nullopt, "8\n"}, "prolog"), 8);
  EXPECT_EQ(ruled_code({{.code = 8}, true, false, std::nullopt, "8\n"}), 30);
  EXPECT_EQ(ruled_code(after_job(15), "epilog"), 15);
  EXPECT_EQ(ruled_code(after_job(15), "epilog", "the job left it no memory"), 37);
}

TEST(GridEngineRuling, TheReasonIsOneTameLine) {
  ShepherdFiles files = after_job(26);
  files.error = "\x1b" + std::string(20'000, 'x') + "\nmore";
  const std::string reason = fail_code_of(config_with(""), files, false, "").reason;
  EXPECT_THAT(reason, testing::StartsWith("\\x1bxx"));
  EXPECT_LE(reason.size(), 1000);
}

TEST(GridEngineUsage, OneThatTheShepherdDidNotWriteHasEveryKey) {
  const Timestamp start(1000s);
  const auto usage_after = [&](const ShepherdFiles& files) {
    return usage_file(config_with(""), files, start, start + 5s);
  };
  Variables values = values_of(*usage_after({{.signal = 9}}));
  for (const auto& [key, value] : values_of(kUsage)) EXPECT_TRUE(values.contains(key)) << key;
  EXPECT_EQ(values["end_time"], "1005");
  EXPECT_EQ(values["exit_status"], "137");
  EXPECT_EQ(values_of(*usage_after(during_job(8)))["signal"], "0");
  EXPECT_EQ(usage_after({{.code = 7}}), std::nullopt);
}

status::JobDevices gpu_job(uint64_t number, pid_t processes) {
  status::JobDevices job{.id = {number, 1}, .is_stuck = true};
  job.devices = {{.id = "GPU-5bfd1e2a-0000", .figures = {.peak_memory = gib(2)}}};
  for (pid_t pid = 1; pid <= processes; ++pid) {
    job.devices[0].processes.push_back({.pid = 900 + pid, .ns_pids = {900 + pid, 40, pid}});
  }
  return job;
}

TEST(GridEngineSensor, SpellsWhatIsFreeAndWhatJobsUse) {
  const auto zones = placement::zones_of(model_machine({.gpus = 1}), {.reserved_cpus = {0}}, {});
  EXPECT_EQ(load_values(zones, {gpu_job(12, 2)}),
            (Variables{{"pinfold_free_cores", "0=3;1=4"},
                       {"pinfold_free_mem", "0=8192M;1=8192M"},
                       {"pinfold_free_gpus", "0=1;1=1"},
                       {"pinfold_numa_cores", "4"},
                       {"pinfold_numa_mem", "8192M"},
                       {"pinfold_numa_gpus", "1"},
                       {"pinfold_stuck", "1"},
                       {"pinfold_stuck_jobs", "12.1"},
                       {"pinfold_gpu_use", "12.1=GPU-5bfd1e2a,2048M,-,901/1,902/2"}}));
}

TEST(GridEngineSensor, CutsPidsFirstAndThenWholeEntries) {
  const auto zones = placement::zones_of(model_machine({.nodes = 256}), {}, {});
  std::vector<status::JobDevices> jobs;
  while (jobs.size() < 300) {
    jobs.push_back(gpu_job(jobs.size() + 1, 20));
    Variables values = load_values(zones, jobs);
    for (const auto& [name, value] : values) ASSERT_LE(value.size(), kLongestLoadValue) << name;
    const auto entries = split(values["pinfold_gpu_use"], ';');
    const bool is_cut = entries.back().starts_with('+');
    const size_t left_out = is_cut ? *parse_integer<size_t>(entries.back().substr(1)) : 0;
    EXPECT_EQ(entries.size() - (is_cut ? 1 : 0) + left_out, jobs.size());
    EXPECT_TRUE(!is_cut || entries.front().ends_with("-,+20"));
  }
}

}  // namespace
}  // namespace pinfold::gridengine
