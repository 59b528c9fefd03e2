#include "topology/topology.h"

#include <gmock/gmock.h>

#include "proc/host.h"
#include "test/unit/model_machine.h"
#include "topology/compact.h"
#include "topology/hwloc/discover.h"

namespace pinfold::topology {
namespace {

Topology loaded(const std::string& description) {
  Result<Topology> topology = load(description);
  EXPECT_TRUE(topology) << topology.error().text();
  return std::move(topology).value_or({});
}

TEST(Topology, CoresAreSetsOfThreadsHoweverTheyAreNumbered) {
  const Topology adjacent = loaded("pack:2 core:2 pu:2");
  const Topology strided = loaded("pack:2 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)");
  EXPECT_EQ(adjacent.core_cpus(1, 0), (CpuSet{4, 5}));
  EXPECT_EQ(strided.core_cpus(1, 0), (CpuSet{2, 6}));
  EXPECT_EQ(strided.core_cpus(1, 2), std::nullopt);
  EXPECT_EQ(strided.core_cpus(2, 0), std::nullopt);
  EXPECT_EQ(loaded("pu:3").cores.size(), 3U);
}

TEST(Topology, NodeIdsAreNotIndices) {
  const Topology machine = loaded("numa:2(indexes=8,0) core:2 pu:1");
  EXPECT_EQ(machine.node_ids().list(), "0,8");
  EXPECT_EQ(machine.cpus_of({8}).list(), "0-1");
  EXPECT_EQ(machine.nodes_of({2}).list(), "0");
  EXPECT_EQ(machine.distance(8, 8), kLocalDistance);
  EXPECT_EQ(machine.distance(8, 0), kRemoteDistance);
  EXPECT_EQ(machine.index_of(1), std::nullopt);
}

TEST(Topology, TheLastLevelCacheIsTheOutermost) {
  EXPECT_EQ(loaded("pack:1 l3:2 l2:2 core:1 pu:1").cores.back().cache, 1U);
  EXPECT_EQ(loaded("pack:3 core:2 pu:1").cores.back().cache, 2U);
}

TEST(Topology, DiscoveryIgnoresHwlocVariables) {
  setenv("HWLOC_SYNTHETIC", "numa:7 core:143 pu:1", 1);
  const Result<Topology> host = discover();
  ASSERT_TRUE(host) << host.error().text();
  EXPECT_EQ(host->cpus(), *proc::online_cpus());
}

TEST(Topology, AttachedDevicesAreThoseThatCanBeGranted) {
  Topology machine = model_machine({});
  attach_devices(machine, {{.id = "card"},
                           {.id = "slice", .parent = "card", .nodes = {1, 9}},
                           {.id = "slice", .parent = "card"}});
  ASSERT_EQ(machine.devices.size(), 1U);
  EXPECT_EQ(machine.devices[0].nodes.list(), "1");
}

TEST(Topology, TheCompactFormKeepsAllAndRefusesAnyPart) {
  Topology machine = model_machine({.nodes = 3, .threads = 2, .caches = 2});
  machine.nodes[1].huge_pages = {{mib(2), gib(1)}, {gib(1), {}}};
  machine.nodes[2].tier = Tier::slow;
  machine.cores[3].kind = 1;
  const std::string text = to_compact(machine);
  EXPECT_EQ(from_compact(text).value_or({}), machine);
  for (size_t length = 0; length < text.size(); ++length) {
    EXPECT_FALSE(from_compact(text.substr(0, length))) << length;
  }
}

TEST(Topology, NotesAddToTheNumbersThatTheFirstReleaseReads) {
  Topology machine = model_machine({.nodes = 3});
  machine.cores.resize(4);
  machine.nodes[1].tier = machine.nodes[2].tier = Tier::slow;
  const std::string released = to_compact(machine);
  machine.nodes[1].tier = machine.nodes[2].tier = Tier::gpu;
  machine.nodes[1].card = "0009:01:00.0";
  machine.isolated_cpus = {1, 3};
  EXPECT_EQ(to_numbers(machine), released);
  EXPECT_EQ(from_compact(to_compact(machine) + ";later=1").value_or({}), machine);
  for (const char* note : {";isolated=9", ";isolated=x", ";gpu=0@", ";gpu=7@", ";gpu=1"}) {
    EXPECT_FALSE(from_compact(released + note)) << note;
  }
}

TEST(Topology, TheCompactFormRefusesWhatIsNoMachine) {
  ASSERT_TRUE(from_compact("1 1 0 4096 0 0 10 0 0 0 0 1 0"));
  for (const char* text : {
           "0 0",
           "1 1 0 4096 0 0 10 0 0 0 0 1 0 0",                    // more follows
           "1 1 0 4096 0 0 10 5 0 0 0 1 0",                      // a core on no node
           "1 1 0 4096 0 0 10 0 0 0 0 0",                        // a core without threads
           "1 2 0 4096 0 0 10 0 0 0 0 1 0 0 0 0 0 1 0",          // a CPU in two cores
           "2 1 0 4096 0 0 10 20 0 4096 0 0 20 10 0 0 0 0 1 0",  // a node twice
           "1 1 0 4096 0 1 0 0 10 0 0 0 0 1 0",                  // pages of no size
           "99999999999 1",
       }) {
    EXPECT_EQ(from_compact(text).error().code, EBADMSG) << text;
  }
}

}  // namespace
}  // namespace pinfold::topology
