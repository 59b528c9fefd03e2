#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "device/access.h"
#include "device/inventory.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/dialect.h"
#include "execd_plugin/slurm/node_list.h"
#include "execd_plugin/slurm/reply.h"
#include "execd_plugin/slurm/slurmd.h"
#include "execd_plugin/slurm/tools/private_dirs.h"

namespace pinfold::slurm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(SlurmDialect, MemoryIsMibWhenBareAndBinaryInEitherCase) {
  for (const auto& [text, size] : {std::pair{"4g", gib(4)},
                                   {"4G", gib(4)},
                                   {"4096", gib(4)},
                                   {"1.5G", mib(1536)},
                                   {"512K", kib(512)},
                                   {"0.0000001K", Bytes{1}}}) {
    EXPECT_EQ(parse_memory(text).value_or(std::nullopt), size) << text;
  }
  EXPECT_EQ(*parse_memory("0"), std::nullopt);
  for (const char* text : {"", "G", "-1", "4X", "4 G", "9223372036854775807", "99999999T"}) {
    EXPECT_FALSE(parse_memory(text)) << text;
  }
}

TEST(SlurmDialect, AbstractCoresCountThreadsInLogicalOrder) {
  const topology::Topology apart{.cores = {{{0, 4}}, {{2, 6}}, {{1, 5}}, {{3, 7}}}};
  EXPECT_EQ(cpus_of_cores(apart, "0-1", 2)->list(), "0,2,4,6");
  EXPECT_EQ(cpus_of_cores(apart, "3", std::nullopt)->list(), "3,7");
  // slurm.conf calls each thread a core, or has more cores than the machine.
  EXPECT_EQ(cpus_of_cores(apart, "1-2", 1)->list(), "2,4");
  EXPECT_EQ(cpus_of_cores(apart, "5", 2)->list(), "2,6");
  for (const char* text : {"", "3-1", "1-4294967294", "a"}) {
    EXPECT_FALSE(cpus_of_cores(apart, text, 2)) << text;
  }
}

TEST(SlurmDialect, LaterReleasesSkipTheThreadsThatSlurmConfLeavesOut) {
  const topology::Topology apart{.cores = {{{0, 4}}, {{2, 6}}, {{1, 5}}, {{3, 7}}}};
  EXPECT_EQ(cpus_of_cores(apart, "0-3", 1, counts_real_cores("23.02"))->list(), "0,2,4,6");
  EXPECT_EQ(cpus_of_cores(apart, "0-3", 1, counts_real_cores("23.11"))->list(), "0-3");
  EXPECT_EQ(cpus_of_cores(apart, "1", 2, counts_real_cores("26.05"))->list(), "2,6");
  EXPECT_FALSE(counts_real_cores(""));
}

TEST(SlurmDialect, TheControllerNamesGpusAmongOtherResources) {
  for (const auto& [gres, gpus] : {std::pair{"gpu:2(IDX:0-1)", "0,1"},
                                   {"nic:1(IDX:5),gpu:a:1(IDX:3),gpu:b:2(IDX:0,2)", "0,2,3"},
                                   {"gpux:1(IDX:0),tmp(CNT:4),gpu(CNT:2)", ""},
                                   {"shard:2(IDX:1)", "1"},
                                   {"shard:a:3(0/4,2/4,0/4,1/4)", "1,3"},
                                   {"gpu:0(IDX:)", ""},
                                   {"", ""}}) {
    EXPECT_EQ(gpus_in_gres(gres), gpus) << gres;
  }
}

TEST(SlurmDialect, NodeListsKeepTheirZerosAndTheirOrder) {
  EXPECT_THAT(
      expand_nodes("n[08-10,7],login,r[1-2]c[0-1]-ib"),
      ElementsAre("n08", "n09", "n10", "n7", "login", "r1c0-ib", "r1c1-ib", "r2c0-ib", "r2c1-ib"));
  for (const char* text :
       {"", ",", "n[", "n[]", "n[2-1]", "n[1-2-3]", "n[a]", "n[0-99999999999]"}) {
    EXPECT_THAT(expand_nodes(text), ElementsAre()) << text;
  }
  EXPECT_THAT(allocated_hosts("n[1-3]", "4(x2),8"),
              ElementsAre(AllocatedHost{"n1", 4}, AllocatedHost{"n2", 4}, AllocatedHost{"n3", 8}));
  for (const char* cpus : {"", "4", "4(x3)", "4(x", "4(x4294967295)"}) {
    EXPECT_THAT(allocated_hosts("n[1-2]", cpus),
                ElementsAre(AllocatedHost{"n1"}, AllocatedHost{"n2"}));
  }
}

TEST(SlurmDialect, WhatAScriptPassesOnCountsOnlyForItsOwnJob) {
  const std::string text = to_string(ScriptFacts{7, 2, Timestamp(std::chrono::seconds(9)), "5_3"});
  EXPECT_EQ(to_string(parse_script_facts(text, 7).value_or(ScriptFacts{})), text);
  EXPECT_FALSE(parse_script_facts(text, 8));
  for (const char* forged : {"", "7,1,1", "7,1,1,5+1", "7,1,1,5_a", "7,1,99999999999999999,"}) {
    EXPECT_FALSE(parse_script_facts(forged, 7)) << forged;
  }
}

TEST(DeviceNumbers, TellTheInstancesOfOneCardApart) {
  const std::vector<Device> devices{
      {.id = "GPU-a", .vendor = "nvidia", .files = {{195, 3}}},
      {.id = "MIG-x", .vendor = "nvidia", .parent = "GPU-b", .files = {{195, 1}, {237, 12}}},
      {.id = "MIG-y", .vendor = "nvidia", .parent = "GPU-b", .files = {{195, 1}, {237, 21}}},
      {.id = "PCI-1", .vendor = "amd"}};
  std::vector<std::string> numbers;
  numbers.reserve(devices.size());
  for (const Device& one : devices) numbers.push_back(device::number_of(one, devices));
  EXPECT_THAT(numbers, ElementsAre("3", "1.0", "1.1", "amd0"));
}

TEST(SlurmdOptions, AreReadAsSlurmdReadsThem) {
  const SlurmdOptions dynamic =
      parse_slurmd_options({"-DZ", "--conf", "-G Gres=gpu:2", "-Nn1", "--conf-server", "head"});
  EXPECT_TRUE(dynamic.is_dynamic && dynamic.fetches_conf && !dynamic.only_prints);
  EXPECT_EQ(dynamic.node_conf, "-G Gres=gpu:2");
  EXPECT_EQ(dynamic.node, "n1");
  const SlurmdOptions plain = parse_slurmd_options({"-FZEN", "-L", "-Z", "-sf", "/a.conf", "-N"});
  EXPECT_FALSE(plain.is_dynamic || plain.fetches_conf);
  EXPECT_EQ(plain.conf_file, "/a.conf");
  EXPECT_EQ(parse_slurmd_options({"--conf=CPUs=2"}).node_conf, "CPUs=2");
  EXPECT_TRUE(parse_slurmd_options({"-vG"}).only_prints);
}

TEST(SlurmContainers, HideDirectoriesOnlyFromStepsThatRunInside) {
  EXPECT_THAT(private_dirs_in_conf("BasePath=/a Dirs=/run # EntireStepInNS=true"), ElementsAre());
  EXPECT_THAT(private_dirs_in_conf("entirestepinns=TRUE"), ElementsAre("/tmp", "/dev/shm"));
  EXPECT_THAT(private_dirs_in_conf("EntireStepInNS=true\nDirs=/run/,/var"),
              ElementsAre("/run", "/var"));
  EXPECT_THAT(private_dirs_in_yaml("defaults:\n  base_path: /a\n"),
              ElementsAre("/tmp", "/dev/shm"));
  EXPECT_THAT(private_dirs_in_yaml("  dirs: \"/a,/b\"\n  dir_confs:\n    - path: '/c'\n"),
              ElementsAre("/a", "/b", "/c"));
}

TEST(SlurmDialect, GpusAreNumberedAsSlurmdListsThem) {
  const auto gpus = parse_gpu_files(
      "slurmd: Gres Name=gpu Type=a Count=3 Index=0 ID=7696487 File=/dev/g[0-1,4] Links=(null)\n"
      "slurmd: Gres Name=mps Type=(null) Count=100 Index=0 ID=7565421 File=/dev/g0\n"
      "slurmd: Gres Name=gpu Type=1g Count=1 Index=30 ID=7696487 File=/dev/g5,/dev/c30 Cores=0\n");
  const std::vector<std::vector<std::string>> expected{
      {"/dev/g0"}, {"/dev/g1"}, {"/dev/g4"}, {"/dev/g5", "/dev/c30"}};
  EXPECT_EQ(*gpus, expected);
  EXPECT_FALSE(parse_gpu_files("Gres Name=gpu Count=2 File=/dev/g[0-1"));
}

TEST(SlurmDialect, AGpuIsTheOneWorkingDeviceWithAllItsFiles) {
  const std::vector<Device> devices{
      {.id = "MIG-1", .files = {{195, 0}, {240, 1}}},
      {.id = "MIG-2", .files = {{195, 0}, {240, 2}}},
      {.id = "broken", .kind = device::kUnavailableKind, .files = {{195, 1}}}};
  EXPECT_EQ(device_with(devices, {{195, 0}, {240, 2}}), &devices[1]);
  EXPECT_EQ(device_with(devices, {{195, 0}}), nullptr);
  EXPECT_EQ(device_with(devices, {{195, 1}}), nullptr);
  EXPECT_EQ(device_with(devices, {}), nullptr);
}

TEST(SlurmDialect, SlurmsGpuNumbersBecomeThoseInsideTheFence) {
  const std::vector<Device> devices{
      {.id = "a", .vendor = "amd"}, {.id = "b", .vendor = "amd"}, {.id = "c", .vendor = "amd"}};
  Reply reply;
  describe_environment(device::environment(devices, {"c", "b"}, true), {{"1", "c"}, {"2", "b"}},
                       devices, reply);
  for (const char* name : {"ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    EXPECT_EQ(reply.gpu_variables.at(name), (GpuNames{{"1", "1"}, {"2", "0"}})) << name;
  }
  EXPECT_EQ(reply.gpu_filters.at("CUDA_VISIBLE_DEVICES"), "ROCR_VISIBLE_DEVICES");
  EXPECT_EQ(reply.environment.at("PINFOLD_DEVICES"), "c,b");
}

TEST(SlurmDialect, TheJobsCgroupIsAboveItsStep) {
  EXPECT_EQ(step_cgroup({{"", "/s.scope/job_7/step_0/user/task_1"}}, 7),
            (StepCgroup{"/s.scope/job_7", "step_0"}));
  EXPECT_EQ(step_cgroup({{"", "/s.scope/sA1B2/step_batch/slurm"}}, 7),
            (StepCgroup{"/s.scope/sA1B2", "step_batch"}));
  EXPECT_EQ(step_cgroup({{"pids", "/"}, {"freezer", "/slurm/uid_1/job_7"}}, 7),
            (StepCgroup{"/slurm/uid_1/job_7"}));
  EXPECT_EQ(step_cgroup({{"", "/system.slice/slurmd.service"}, {"cpu", "/job_77"}}, 7),
            std::nullopt);
}

TEST(SlurmReply, SurvivesTheTripAndSkipsWhatALaterReleaseAdds) {
  const Reply reply{.leaf = "12",
                    .procs_files = {"/a b/cgroup.procs"},
                    .environment = {{"EMPTY", ""}, {"PATH", "/a b"}},
                    .gpu_variables = {{"CUDA", {{"0", "GPU-a"}, {"1", "GPU-b"}}}},
                    .gpu_filters = {{"CUDA", "ROCR"}},
                    .for_user = {"one line"},
                    .for_admin = {"and another"}};
  EXPECT_EQ(from_fields(helper::decode(helper::encode(to_fields(reply)) + "novel thing\n")), reply);
  EXPECT_NE(helper::encode(to_fields(Reply{})), "");
}

TEST(SlurmComment, KeepsWhatTheSiteWroteAndReplacesOurOwn) {
  for (const auto& [before, after] :
       {std::pair{"", R"({"pinfold":{"n":"a b"}})"},
        {R"({"z": 1, "pinfold": 2, "a": [3]})", R"({"z":1,"pinfold":{"n":"a b"},"a":[3]})"},
        {"rack  7", R"(rack  7 pinfold={"n":"a\u0020b"})"},
        {R"(a pinfold={"n":1} b)", R"(a pinfold={"n":"a\u0020b"} b)"},
        {"[1]", R"([1] pinfold={"n":"a\u0020b"})"}}) {
    EXPECT_EQ(put_beside(before, R"({"n":"a b"})").value_or("failed"), after);
    EXPECT_EQ(put_beside(after, R"({"n":"a b"})").value_or("failed"), after);
  }
  EXPECT_FALSE(put_beside(std::string(65530, 'x'), "{}"));
}

TEST(SlurmComment, IsBoundedAndTameWhateverTheJobDid) {
  report::Report report;
  report.rogues = {900, std::vector(32, proc::Process{1, {1}, "/bin/a|b\"c arg"})};
  const device::ProcessUsage deep{.ns_pids = std::vector<pid_t>(33, 4194304)};
  report.devices.assign(64, {.id = std::string(41, 'G'), .process_count = 500});
  for (device::Usage& device : report.devices) device.processes.assign(64, deep);
  const std::string text = compact(report);
  EXPECT_LT(text.size(), 16U << 10);
  EXPECT_THAT(text, HasSubstr(R"("rogue_count":900,"rogues":[{"pid":1,"program":"a?b?c"})"));
  EXPECT_THAT(text, HasSubstr(R"("cpu_seconds":null)"));
  EXPECT_THAT(text, HasSubstr(R"("process_count":500)"));
  EXPECT_THAT(text, Not(HasSubstr("|")));
}

}  // namespace
}  // namespace pinfold::slurm
