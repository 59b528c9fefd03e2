// What Open Cluster Scheduler wrote and said for the jobs of test/samples/capture.
#include <gmock/gmock.h>

#include "base/directory.h"
#include "device/inventory.h"
#include "execd_plugin/gridengine/failure.h"
#include "execd_plugin/gridengine/request.h"
#include "execd_plugin/gridengine/tools/qmaster.h"
#include "model_machine.h"

namespace pinfold::gridengine {
namespace {

class OcsSamples : public testing::TestWithParam<const char*> {
 protected:
  static std::string file(const std::string& name) {
    return read_file(concat(PINFOLD_SOURCE_DIR, "/test/samples/", GetParam(), '/', name)).take();
  }

  static Result<TaskSpec> spec_of(std::string task, const Variables& changes = {}) {
    const TaskName name = TRY(name_task("/spool/active_jobs/" + task));
    std::ranges::replace(task, '/', '-');
    return TaskSpec::read(name, with_values(file(task + "/config"), changes),
                          file(task + "/environment"));
  }

  // As the shepherd hears it from its helper.
  static Consumables granted(const JobId& id, std::string_view host, const std::string& xml = "") {
    const Consumables known = read_complexes(file("complexes"), {"gpu", "mem"});
    const auto answer =
        with_grants(known, xml.empty() ? file(concat(id.job, ".xml")) : xml, id, host);
    return consumables_in(helper::decode(helper::encode(to_reply(*answer))));
  }

  static Request request_for(const TaskSpec& spec, const Settings& settings = {}) {
    return make_request(spec, granted(spec.name.id, spec.config["host"]), settings, machine())
        .take();
  }

  static topology::Topology machine() { return model_machine({.cores = 2, .gpus = 1}); }
};

INSTANTIATE_TEST_SUITE_P(Releases, OcsSamples, testing::Values("ocs-9.0.13", "ocs-9.1.4"));

TEST_P(OcsSamples, AJobIsBoundOnlyIfItAsked) {
  EXPECT_TRUE(spec_of("1.1")->config.is_ocs());
  EXPECT_EQ(request_for(*spec_of("1.1")).cpus, std::nullopt);
  EXPECT_EQ(request_for(*spec_of("2.3")).cpus, (CpuSet{1, 2}));
}

TEST_P(OcsSamples, GpusAreThoseOfTheQmasterForThisHostWhateverTheEnvironmentSays) {
  const TaskSpec forger = *spec_of("1.1");
  EXPECT_EQ(forger.environment.at("SGE_HGR_gpu"), "gpu0");
  EXPECT_TRUE(request_for(forger).device_ids.empty() && request_for(forger).devices.empty());

  const TaskSpec master = *spec_of("3.1");
  EXPECT_EQ(master.environment.at("SGE_HGR_gpu"), "gpu1");
  EXPECT_THAT(request_for(master).device_ids, testing::ElementsAre("g0"));
  EXPECT_THAT(request_for(*spec_of("3.1/1.node2")).device_ids, testing::ElementsAre("g1"));

  const auto lacking = make_request(master, {{"gpu", {"HOST", "1", {"gpu2"}}}}, {}, machine());
  EXPECT_EQ(failed_by(lacking.error()), Failed::queue);
}

TEST_P(OcsSamples, ASitesMemoryIsTheSumOfWhatTheHostsTasksAskedFor) {
  const Settings site{.memory_complexes = {"mem"}};
  EXPECT_EQ(request_for(*spec_of("1.1"), site).memory, mib(48));  // the default
  EXPECT_EQ(request_for(*spec_of("2.3"), site).memory, mib(70));
  EXPECT_EQ(request_for(*spec_of("3.1"), site).memory, mib(200 + 2 * 60));
  EXPECT_EQ(request_for(*spec_of("3.1/1.node2"), site).memory, mib(2 * 60));

  // A complex that only a queue defines leaves the job without grants.
  std::string xml = file("3.xml");
  const size_t start = xml.find("<JAT_granted_resources_list>");
  xml.erase(start, xml.find('\n', xml.find("</JAT_granted_resources_list>")) - start);
  EXPECT_EQ(granted({3, 1}, "node1", xml).at("mem").amount, concat(mib(320).count));
}

TEST_P(OcsSamples, AnAnswerWithoutTheTaskOnThisHostIsNoAnswer) {
  EXPECT_TRUE(with_grants({}, file("2.xml"), {2, 3}, "NODE1"));
  for (const auto& answer : {with_grants({}, file("2.xml"), {2, 4}, "node1"),
                             with_grants({}, file("2.xml"), {2, 3}, "node2"),
                             with_grants({}, "<unknown_jobs/>", {2, 3}, "node1")}) {
    EXPECT_EQ(failed_by(answer.error()), Failed::rescheduled);
  }
}

TEST_P(OcsSamples, LimitsThatExecdHasSummedAreNotMultipliedAgain) {
  TaskSpec master = *spec_of("3.1");
  EXPECT_TRUE(master.limits_may_be_summed({}) && sums_limits(file("pe"), true));
  master.limits_are_summed = true;
  EXPECT_EQ(request_for(master).memory, mib(300));

  TaskSpec booked_once =
      *spec_of("3.1", {{"h_vmem", "90.000M"}, {"h_vmem_is_consumable_job", "1"}});
  booked_once.limits_are_summed = true;
  EXPECT_EQ(request_for(booked_once).memory, mib(30));

  const TaskSpec task = *spec_of("3.1/1.node2");
  EXPECT_FALSE(task.limits_may_be_summed({}) || sums_limits(file("pe"), false));
  EXPECT_TRUE(task.slots_are_in_doubt());
  EXPECT_TRUE(sums_limits("control_slaves TRUE\ndaemon_forks_slaves TRUE\n", false));
}

TEST_P(OcsSamples, SystemdScopesAreTheHostsFault) {
  const auto spec = spec_of("1.1", {{"enable_systemd", "1"}});
  EXPECT_EQ(failed_by(spec.error()), Failed::host);
  EXPECT_THAT(spec.error().remedy, HasSubstr("ENABLE_SYSTEMD=false"));
}

TEST(OcsDialect, ReadsBitmapsAndTheIdsOfGpus) {
  EXPECT_EQ(*parse_bitmap("0x00000001,,0x80000000"), (CpuSet{31, 64}));
  EXPECT_FALSE(parse_bitmap("0xf...f"));
  const topology::Topology machine = model_machine({.gpus = 1});
  for (const char* id : {"g1", "gpu1", "1"}) EXPECT_EQ(find_gpu(id, machine)->id, "g1") << id;
  for (const char* id : {"GPU-1", "gpu2", "left"}) EXPECT_EQ(find_gpu(id, machine), nullptr) << id;
}

TEST(OcsDialect, AnIndexNamesNoGpuWhileACardHasFailed) {
  topology::Topology machine = model_machine({.gpus = 1});
  machine.devices[0].kind = device::kUnavailableKind;
  EXPECT_EQ(find_gpu("gpu0", machine), nullptr);
  EXPECT_EQ(find_gpu("g1", machine)->id, "g1");
}

}  // namespace
}  // namespace pinfold::gridengine
