#include <gmock/gmock.h>

#include "device/inventory.h"
#include "placement/place.h"
#include "placement/zones.h"
#include "test/unit/model_machine.h"

namespace pinfold::placement {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Placement : public testing::Test {
 protected:
  // Places the request and books it.
  Grant start(const Request& request) {
    const Result<Grant> grant = place(machine, site, bookings, request);
    EXPECT_TRUE(grant) << grant.error().text();
    if (!grant) return {};
    bookings.add(*grant);
    return *grant;
  }
  std::string cpus(const Request& request) { return start(request).cpus.list(); }
  std::string devices(const Request& request) { return join(start(request).devices, " "); }
  std::string refused(const Request& request, ErrorKind kind) {
    const Result<Grant> grant = place(machine, site, bookings, request);
    EXPECT_TRUE(grant.failed_as(kind)) << grant.error().text();
    return grant.error().cause;
  }
  std::string binding(JobClass job_class, const std::string& pool = "") {
    const PoolBinding now = pool_binding(machine, site, bookings, job_class, pool);
    return concat(now.cpus, " on ", now.mems);
  }

  topology::Topology machine = model_machine({});
  Site site;
  Bookings bookings;
};

Request gpus(unsigned count, unsigned cores = 0) {
  return {.cores = cores, .devices = {{kGpuKind, count}}};
}

// Two superchips: node 2 is the memory of g0, and node 3 that of g1.
topology::Topology superchips() {
  topology::Topology machine = model_machine({.nodes = 4, .gpus = 1});
  machine.cores.resize(8);
  machine.devices.resize(2);
  for (const size_t chip : {0, 1}) {
    machine.nodes[2 + chip].tier = topology::Tier::gpu;
    machine.nodes[2 + chip].card = machine.devices[chip].pci_address = concat("pci", chip);
    machine.devices[chip].vendor = "nvidia";
  }
  return machine;
}

TEST_F(Placement, AGpusMemoryNodeGoesWithTheCardAndIsNeverBooked) {
  machine = superchips();
  EXPECT_EQ(binding(JobClass::shared), "0-7 on 0-1");
  EXPECT_THAT(refused({.cores = 1, .memory = gib(17)}, ErrorKind::too_large), HasSubstr("16 GiB"));
  Request request = gpus(1, 2);
  request.memory = gib(1);
  request.policy = Policy::single_numa_node;
  const Grant dedicated = start(request);
  EXPECT_EQ(dedicated.mems.list(), "0,2");
  EXPECT_EQ(dedicated.memory_by_node, (BytesByNode{{0, gib(1)}}));
  EXPECT_EQ(start({.gpu_memory = gib(1)}).mems.list(), "0-1,3");
  EXPECT_EQ(start({.cpus = CpuSet{7}, .mems = NodeSet{1}, .device_ids = {"g0"}}).mems.list(),
            "1-2");
  EXPECT_EQ(start({.cpus = CpuSet{7}, .mems = NodeSet{1, 3}}).mems.list(), "1,3");
}

TEST_F(Placement, AMigInstanceGetsTheGpuNodesThatNoCardClaims) {
  machine = superchips();
  machine.nodes[3].card.clear();
  EXPECT_EQ(start({.cores = 1, .device_ids = {"g0"}}).mems.list(), "0,2");
  EXPECT_EQ(start({.cores = 1, .device_ids = {"g1"}}).mems.list(), "1,3");
  machine.nodes[2].memory = {};  // offline, and so of no use to a cpuset or to the other card
  EXPECT_EQ(start({.cores = 1, .device_ids = {"g0"}}).mems.list(), "0");
}

TEST_F(Placement, NoPartitionIsFreeWhileAnOlderJobHasItsWholeCard) {
  machine.devices = {{.id = "card-p0", .parent = "card", .memory = gib(8)}};
  const Grant older{.devices = {"card"}};
  bookings.add(older);
  refused(gpus(1), ErrorKind::no_room);
  refused({.gpu_memory = gib(1)}, ErrorKind::no_room);
  bookings.subtract(older);
  EXPECT_EQ(devices(gpus(1)), "card-p0");
}

TEST_F(Placement, PackFillsANodeAndSpreadTakesTheEmptiest) {
  EXPECT_EQ(cpus({.cores = 1}), "0");
  EXPECT_EQ(cpus({.cores = 1}), "1");
  EXPECT_EQ(cpus({.strategy = Strategy::spread, .cores = 1}), "4");
  EXPECT_EQ(cpus({.cores = 3}), "5-7");
}

TEST_F(Placement, SpreadEvensOutAJobOfSeveralNodes) {
  EXPECT_EQ(cpus({.strategy = Strategy::spread, .cores = 6}), "0-2,4-6");
}

TEST_F(Placement, NearNodesGoTogether) {
  machine = model_machine({.nodes = 4});
  start({.cpus = CpuSet{4, 5, 6, 7}});
  EXPECT_EQ(cpus({.cores = 8}), "8-15");
}

TEST_F(Placement, FewerCachesBeatAFullerNode) {
  machine = model_machine({.caches = 2});
  start({.cpus = CpuSet{0, 2}});
  EXPECT_EQ(cpus({.cores = 2}), "4-5");
}

TEST_F(Placement, ThreadsFillASplitCoreWhichIsThenNoWholeCore) {
  machine = model_machine({.nodes = 1, .cores = 3, .threads = 2});
  EXPECT_EQ(cpus({.threads = 1}), "0");
  EXPECT_EQ(cpus({.cores = 1}), "2-3");
  EXPECT_THAT(refused({.cores = 2}, ErrorKind::no_room), HasSubstr("cores: 2 asked for, 1 free"));
  EXPECT_EQ(cpus({.threads = 1}), "1");
}

TEST_F(Placement, OneKindOfCoreWhereItCan) {
  machine = model_machine({.nodes = 1, .cores = 8});
  for (size_t i = 0; i < 5; ++i) machine.cores[i].kind = 1;
  EXPECT_EQ(cpus({.cores = 2}), "5-6");
  EXPECT_EQ(cpus({.cores = 3}), "0-2");
  EXPECT_EQ(cpus({.cores = 3}), "3-4,7");
}

TEST_F(Placement, MemoryBeyondOneNodeIsSplitOrRefused) {
  Request request{.policy = Policy::single_numa_node, .cores = 1, .memory = gib(12)};
  EXPECT_THAT(refused(request, ErrorKind::too_large), HasSubstr("node 0 has 4 cores, 8 GiB free"));
  request.policy = Policy::restricted;
  const Grant grant = start(request);
  EXPECT_EQ(grant.mems.list(), "0-1");
  EXPECT_EQ(grant.memory_by_node, (BytesByNode{{0, gib(8)}, {1, gib(4)}}));
  EXPECT_THAT(refused(request, ErrorKind::no_room),
              HasSubstr("memory: 12 GiB asked for, 4 GiB free"));
}

TEST_F(Placement, CoresSitAmidTheirMemory) {
  machine = model_machine({.nodes = 3});
  start({.cpus = CpuSet{8, 9, 10}});
  EXPECT_EQ(cpus({.cores = 1, .memory = gib(20)}), "0");
}

TEST_F(Placement, MemoryFollowsTheCores) {
  EXPECT_EQ(start({.cores = 6, .memory = gib(3)}).memory_by_node,
            (BytesByNode{{0, gib(2)}, {1, gib(1)}}));
}

TEST_F(Placement, RestrictedWantsTheWidthOfAnEmptyMachine) {
  start({.cpus = CpuSet{0, 1, 4, 5}});
  refused({.policy = Policy::restricted, .cores = 3}, ErrorKind::no_room);
  refused({.policy = Policy::single_numa_node, .cores = 3}, ErrorKind::no_room);
  EXPECT_EQ(cpus({.cores = 3}), "2-3,6");
}

TEST_F(Placement, PolicyNoneDoesNotAlign) {
  machine = model_machine({.gpus = 1});
  start({.device_ids = {"g0"}});
  Request request = gpus(1, 1);
  EXPECT_EQ(place(machine, site, bookings, request)->cpus.list(), "4");
  request.policy = Policy::none;
  EXPECT_EQ(cpus(request), "0");
}

TEST_F(Placement, AMemorylessNodeComesLastAndGetsTheNearestMemory) {
  machine = model_machine({.nodes = 4, .cores = 1});
  machine.nodes[2].memory = {};
  for (const char* own : {"0", "1", "3"}) EXPECT_EQ(start({.cores = 1}).mems.list(), own);
  EXPECT_EQ(start({.cores = 1}).mems.list(), "3");
  EXPECT_EQ(start({.memory = gib(1), .cpus = CpuSet{2}}).memory_by_node,
            (BytesByNode{{3, gib(1)}}));
  refused({.cpus = CpuSet{2}, .mems = NodeSet{2}}, ErrorKind::bad_request);
}

TEST_F(Placement, OrdinaryMemoryBeforeSlow) {
  machine = model_machine({.nodes = 3});
  std::erase_if(machine.cores, [](const auto& core) { return core.node == 1; });
  machine.nodes[1].memory = gib(100);
  machine.nodes[1].tier = topology::Tier::slow;
  EXPECT_EQ(place(machine, site, {}, {.cores = 1, .memory = gib(12)})->mems.list(), "0,2");
  EXPECT_EQ(start({.cores = 1, .memory = gib(20)}).memory_by_node,
            (BytesByNode{{0, gib(8)}, {1, gib(12)}}));
}

TEST_F(Placement, HugePagesAreWholePagesApartFromMemory) {
  machine.nodes[1].huge_pages[mib(2)] = gib(1);
  const Grant grant = start({.cores = 1, .huge_pages = {{mib(2), mib(3)}}});
  EXPECT_EQ(grant.cpus.list(), "4");
  EXPECT_EQ(grant.huge_pages, (HugePages{{mib(2), {{1, mib(4)}}}}));
  EXPECT_THAT(refused({.huge_pages = {{mib(2), gib(1)}}}, ErrorKind::no_room),
              HasSubstr("512 asked for, 510"));
  EXPECT_THAT(refused({.memory = gib(16)}, ErrorKind::too_large), HasSubstr("15 GiB free"));
}

TEST_F(Placement, ReservationsAreNeverGranted) {
  machine = model_machine({.nodes = 2, .cores = 2, .threads = 2});
  machine.nodes[1].memory = gib(24);
  site.reserved_cpus = {0};
  site.reserved_memory = gib(4);
  const Grant grant = start({.cores = 3, .memory = gib(28)});
  EXPECT_EQ(grant.cpus.list(), "2-7");
  EXPECT_EQ(grant.memory_by_node, (BytesByNode{{0, gib(7)}, {1, gib(21)}}));
  EXPECT_EQ(binding(JobClass::shared), "1 on 0-1");
}

TEST_F(Placement, ClosedNodesGiveNoMemory) {
  site.closed_nodes = {0};
  EXPECT_EQ(start({.cores = 8, .memory = gib(1)}).mems.list(), "1");
  refused({.cpus = CpuSet{0}, .mems = NodeSet{0}}, ErrorKind::bad_request);
}

TEST_F(Placement, TheSharedPoolShrinksGrowsAndKeepsItsLastCore) {
  const Grant shared = start({.memory = gib(16)});
  EXPECT_TRUE(shared.floats && shared.memory_by_node.empty());
  const Grant dedicated = start({.cores = 7, .memory = gib(2)});
  EXPECT_EQ(binding(JobClass::shared), "7 on 0-1");
  EXPECT_EQ(binding(JobClass::reclaimed), "0-7 on 0-1");
  EXPECT_THAT(refused({.cores = 1}, ErrorKind::no_room), HasSubstr("last core from 1 shared job"));
  refused({.memory = gib(15)}, ErrorKind::no_room);
  bookings.subtract(dedicated);
  EXPECT_EQ(binding(JobClass::shared), "0-7 on 0-1");
}

TEST_F(Placement, APoolWithNoCoreLeftOverlaps) {
  site.reserved_cpus = {0};
  start({.job_class = JobClass::reclaimed});
  start({.cores = 7});
  EXPECT_EQ(cpus({}), "1-7");
}

TEST_F(Placement, NamedPoolsAreSetApart) {
  site.pools = {{"io", {2, 3}}, {"gone", {99}}};
  EXPECT_EQ(cpus({}), "0-1,4-7");
  EXPECT_THAT(refused({.pool = "io", .cores = 3}, ErrorKind::too_large), HasSubstr("in pool 'io'"));
  EXPECT_EQ(cpus({.pool = "io", .cores = 2}), "2-3");
  refused({.pool = "gone"}, ErrorKind::too_large);
  EXPECT_EQ(binding(JobClass::shared, "gone"), "0-1,4-7 on 0-1");
}

TEST_F(Placement, AWholeNodeIsClosedToOthers) {
  start({.job_class = JobClass::shared, .cpus = CpuSet{0}});
  const Grant grant = start({.whole_nodes = 1});
  EXPECT_EQ(concat(grant.cpus, " on ", grant.mems, " of ", grant.whole_nodes), "4-7 on 1 of 1");
  EXPECT_EQ(binding(JobClass::reclaimed), "0-3 on 0");
  refused({.whole_nodes = 1}, ErrorKind::no_room);
  refused({.cores = 1, .memory = gib(9)}, ErrorKind::no_room);
}

TEST_F(Placement, AMastersDecisionIsRecordedAsGiven) {
  site.reserved_cpus = {0};
  site.policy = Policy::single_numa_node;
  start({});
  const Request request{.cpus = machine.cpus(), .memory_by_node = {{0, gib(8)}, {1, gib(1)}}};
  const Grant first = start(request);
  EXPECT_EQ(first.memory_by_node, request.memory_by_node);
  EXPECT_EQ(first.memory, gib(9));
  EXPECT_EQ(start(request), first);
  bookings.subtract(first);
  refused({.cores = 1}, ErrorKind::no_room);
}

TEST_F(Placement, OvercommittedMemoryStillGetsNodesThatCanHoldIt) {
  start({.cores = 1, .memory = gib(16)});
  EXPECT_EQ(start({.memory = gib(1), .cpus = CpuSet{4}}).mems.list(), "1");
  EXPECT_EQ(start({.memory = gib(12), .cpus = CpuSet{4}}).memory_by_node,
            (BytesByNode{{0, gib(4)}, {1, gib(8)}}));
  EXPECT_EQ(start({.memory = gib(20), .cpus = CpuSet{4}, .mems = NodeSet{1}}).memory_by_node,
            (BytesByNode{{1, gib(20)}}));
}

TEST_F(Placement, TheRestIsPlacedAroundADecision) {
  machine = model_machine({.gpus = 1});
  EXPECT_EQ(cpus({.cores = 1, .mems = NodeSet{1}}), "4");
  EXPECT_EQ(cpus({.cores = 1, .device_ids = {"g0"}}), "0");
  bookings = {};
  EXPECT_EQ(devices({.devices = {{kGpuKind, 1}}, .cpus = CpuSet{5}}), "g1");
}

TEST_F(Placement, APinnedSharedJobOwnsNothing) {
  const Grant grant = start({.job_class = JobClass::shared, .memory = gib(8), .cpus = CpuSet{0}});
  EXPECT_FALSE(grant.floats);
  EXPECT_EQ(cpus({.cores = 8, .memory = gib(16)}), "0-7");
}

TEST_F(Placement, GpusAreNearTheCoresAndEachOther) {
  machine = model_machine({.gpus = 4});
  start({.device_ids = {"g0"}});
  EXPECT_EQ(devices(gpus(2, 1)), "g2 g3");
  EXPECT_EQ(devices(gpus(1)), "g1");
  EXPECT_EQ(cpus(gpus(1, 1)), "4");
  EXPECT_EQ(devices(gpus(1)), "g5");
  EXPECT_THAT(refused(gpus(3), ErrorKind::no_room), HasSubstr("GPUs: 3 asked for, 2 free"));
}

TEST_F(Placement, CoresGoToTheGpuWhenMemoryTakesBothNodes) {
  machine = model_machine({.gpus = 1});
  start({.device_ids = {"g0"}});
  EXPECT_EQ(cpus({.cores = 1, .memory = gib(12), .devices = {{kGpuKind, 1}}}), "4");
}

TEST_F(Placement, AGpuNearTwoNodesOrNoneCountsOnce) {
  machine = model_machine({.gpus = 1});
  machine.devices[0].nodes = {0, 1};
  machine.devices[1].nodes = {};
  const Zones zones = zones_of(machine, site, bookings);
  EXPECT_EQ(zones.zones[0].resource("gpu").capacity + zones.zones[1].resource("gpu").capacity, 2U);
  refused(gpus(3, 8), ErrorKind::too_large);
  site.policy = Policy::single_numa_node;
  EXPECT_EQ(devices(gpus(2, 1)), "g0 g1");
}

TEST_F(Placement, RestrictedAllowsANodeWhereAnEmptyMachineNeedsNone) {
  machine = model_machine({.gpus = 1});
  machine.devices[0].nodes = {};
  site.policy = Policy::restricted;
  EXPECT_EQ(devices(gpus(1)), "g0");
  EXPECT_EQ(devices(gpus(1)), "g1");
}

TEST_F(Placement, SharesArePackedSoThatWholeCardsStayFree) {
  machine = model_machine({.gpus = 1});
  EXPECT_EQ(devices({.gpu_memory = gib(10)}), "g0");
  EXPECT_EQ(devices({.strategy = Strategy::spread, .cores = 1, .gpu_memory = gib(4)}), "g0");
  EXPECT_EQ(devices(gpus(1)), "g1");
  EXPECT_THAT(refused({.gpu_memory = gib(3)}, ErrorKind::no_room), HasSubstr("at most 2 GiB free"));
  refused({.gpu_memory = gib(17)}, ErrorKind::too_large);
}

TEST_F(Placement, AnUnavailableCardIsLostAndNeverGranted) {
  machine = model_machine({.nodes = 1, .gpus = 1});
  const Zones before = zones_of(machine, site, bookings);
  machine.devices[0].kind = device::kUnavailableKind;
  EXPECT_THAT(losses(before, zones_of(machine, site, bookings)),
              ElementsAre(HasSubstr("gpu allocatable fell by 1"), HasSubstr("g0 is gone")));
  refused(gpus(1), ErrorKind::too_large);
  refused({.gpu_memory = gib(1)}, ErrorKind::too_large);
  refused({.device_ids = {"g0"}}, ErrorKind::bad_request);
  refused({.devices = {{device::kUnavailableKind, 1}}}, ErrorKind::bad_request);
}

TEST_F(Placement, ZonesCountWhatJobsHoldAsUnavailableButNotLost) {
  machine = model_machine({.threads = 2, .gpus = 1});
  site.reserved_cpus = {0};
  const Zones before = zones_of(machine, site, bookings);
  start({.cores = 1, .memory = gib(1), .gpu_memory = gib(6)});
  const Zones now = zones_of(machine, site, bookings);
  const uint64_t all = gib(8).count;
  EXPECT_THAT(now.zones[0].resources,
              ElementsAre(Resource{"cpu", 8, 7, 5}, Resource{"cores", 4, 3, 2},
                          Resource{"memory", all, all, gib(7).count}, Resource{"gpu", 1, 1, 0}));
  EXPECT_EQ(now.zones[0].free_cpus->list(), "1,4-7");
  EXPECT_EQ(now.zones[0].largest_gpu_share, gib(10));
  EXPECT_THAT(losses(before, now), testing::IsEmpty());
}

TEST_F(Placement, BadRequestsNameTheirFault) {
  machine = model_machine({.gpus = 1});
  const std::pair<Request, const char*> cases[] = {
      {{.cores = 1, .threads = 1}, "more than one way"},
      {{.whole_nodes = 1, .cpus = CpuSet{0}}, "more than one way"},
      {{.job_class = JobClass::shared, .cores = 1}, "cannot have cores"},
      {{.job_class = JobClass::dedicated}, "needs CPUs"},
      {{.mems = NodeSet{0}}, "cannot be bound"},
      {{.pool = "io"}, "no pool 'io'"},
      {{.cpus = CpuSet{}}, "empty"},
      {{.cpus = CpuSet{7, 1024}}, "CPUs 1024 are offline"},
      {{.cores = 1, .mems = NodeSet{8}}, "nodes 8 do not exist"},
      {{.cores = 1, .mems = NodeSet{0}, .memory_by_node = {{1, gib(1)}}}, "may not use"},
      {{.cores = 1, .memory_by_node = {{1, gib(9)}}}, "has 8 GiB in all"},
      {{.cores = 1, .memory = gib(1), .memory_by_node = {{1, gib(2)}}}, "is more than the limit"},
      {{.huge_pages = {{Bytes{}, gib(1)}}}, "0 bytes"},
      {{.device_ids = {"g9"}}, "'g9' does not exist"},
      {{.device_ids = {"g0", "g0"}}, "named twice"},
      {{.devices = {{kGpuKind, 2}}, .gpu_memory = gib(1)}, "other devices"},
  };
  for (const auto& [request, fault] : cases)
    EXPECT_THAT(refused(request, ErrorKind::bad_request), HasSubstr(fault));
}

TEST_F(Placement, TheLargestMachineIsSearchedToAnEnd) {
  machine = model_machine({.nodes = topology::kMaxNodes, .cores = 2});
  EXPECT_EQ(start({.cores = 1024, .memory = gib(4000)}).mems.list(), "0-511");
}

}  // namespace
}  // namespace pinfold::placement
