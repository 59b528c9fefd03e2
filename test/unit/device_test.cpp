// DRM's cards and statistics, what a grant opens, and the accounting of readings.
#include <gmock/gmock.h>

#include "base/json.h"
#include "device/access.h"
#include "device/account.h"
#include "device/fdinfo.h"
#include "device/inventory.h"
#include "device/meter.h"
#include "device/sysfs.h"
#include "test/unit/scratch_directory.h"

namespace pinfold::device {
namespace {

using namespace std::chrono_literals;
using Processes = std::vector<ProcessReading>;
using Variables = std::map<std::string, std::string>;
constexpr std::nullopt_t kUnknown = std::nullopt;
namespace fs = std::filesystem;

DrmClient client(uint64_t id, const std::string& lines) {
  return parse_fdinfo(concat("pos:\t0\ndrm-pdev:\t0000:03:00.0\ndrm-client-id:\t", id, '\n', lines))
      .value();
}

TEST(Fdinfo, MemoryIsCountedOnceInEachDriversForm) {
  const std::pair<const char*, std::optional<Bytes>> cases[] = {
      // amdgpu: old, then with both names
      {"drm-memory-vram:\t2068 KiB\ndrm-memory-gtt: \t8192 KiB\n", kib(2068)},
      {"drm-total-vram:\t9 MiB\ndrm-resident-vram:\t4 MiB\ndrm-memory-vram:\t4096 KiB\n"
       "amd-requested-vram:\t9 MiB\n",
       mib(4)},
      // i915: integrated, discrete, and before it told of memory
      {"drm-resident-system0:\t3 MiB\ndrm-resident-stolen-system0:\t100\n", mib(3) + Bytes{100}},
      {"drm-resident-system0:\t3 MiB\ndrm-resident-local0:\t5 MiB\n", mib(5)},
      {"drm-engine-render:\t5 ns\n", kUnknown},
      // xe
      {"drm-resident-gtt:\t64 KiB\ndrm-resident-vram0:\t1 MiB\ndrm-resident-vram1:\t2 MiB\n"
       "drm-shared-vram0:\t1 MiB\ndrm-total-cycles-rcs:\t900000\n",
       mib(3)},
      {"drm-total-gtt:\t64 KiB\ndrm-total-cycles-rcs:\t900000\n", kib(64)},
      {"drm-resident-vram:\t1 furlong\ndrm-resident-gtt:\t18446744073709551615 MiB\nx\n", kUnknown},
  };
  for (const auto& [lines, memory] : cases) EXPECT_EQ(client(1, lines).memory, memory) << lines;
  EXPECT_EQ(client(1, "").pci_address, "0000:03:00.0");
  EXPECT_FALSE(parse_fdinfo("pos:\t0\nflags:\t02\n"));
}

TEST(Fdinfo, UtilizationIsTheBusiestEnginesOverItsCapacity) {
  struct Case {
    const char* before;
    const char* after;
    double percent;
  };
  const Case cases[] = {
      {"drm-engine-gfx:\t100 ns\n", "drm-engine-gfx:\t350 ns\ndrm-engine-dma:\t100 ns\n", 25},
      {"drm-engine-video:\t0 ns\ndrm-engine-capacity-video:\t2\n",
       "drm-engine-video:\t1000 ns\ndrm-engine-capacity-video:\t2\n", 50},
      {"drm-cycles-ccs:\t10\ndrm-total-cycles-ccs:\t7000\ndrm-engine-capacity-ccs:\t4\n",
       "drm-cycles-ccs:\t310\ndrm-total-cycles-ccs:\t7100\ndrm-engine-capacity-ccs:\t4\n", 75},
      {"drm-engine-gfx:\t0 ns\n", "drm-engine-gfx:\t5000 ns\n", 100},
  };
  for (const Case& each : cases) {
    DrmCounters counters;
    EXPECT_EQ(counters.advance({{9, client(1, each.before)}}, 0ns)[0].utilization, kUnknown);
    EXPECT_EQ(counters.advance({{9, client(1, each.after)}}, 1000ns)[0].utilization, each.percent);
  }
}

TEST(Fdinfo, CountersMayStepBackAndVanish) {
  DrmCounters counters;
  Duration now{};
  const auto percent = [&](uint64_t id, int nanoseconds) {
    const DrmHolder holder{9, client(id, concat("drm-engine-gfx: ", nanoseconds, " ns\n"))};
    return counters.advance({holder}, now += 1000ns)[0].utilization;
  };
  EXPECT_EQ(percent(1, 500), kUnknown);
  EXPECT_EQ(percent(1, 400), 0);
  EXPECT_EQ(percent(1, 750), 25);
  EXPECT_EQ(percent(2, 500), 50);
}

// The cards' files are /dev/null's and /dev/zero's numbers, so that a fake /proc can link to them.
TEST(Drm, CardsAreFoundAndASharedClientCountsOnce) {
  const ScratchDirectory root;
  const auto link = [&](const std::string& target, const std::string& name) {
    fs::create_directories(fs::path(root.path() + name).parent_path());
    fs::create_symlink(target, root.path() + name);
  };
  const auto add_card = [&](const char* address, const char* driver, const char* node,
                            const char* number) {
    std::string card = concat("/sys/devices/pci0000:00/", address);
    root.write(concat(card, "/drm/", node, "/dev"), number);
    root.write(concat("sys/drivers/", driver, "/bind"), "");
    link(concat(root.path(), "/sys/drivers/", driver), card + "/driver");
    link(root.path() + card, concat("/sys/bus/pci/devices/", address));
    link(root.path() + card, concat("/sys/class/drm/", node, "/device"));
    return card;
  };
  const std::string amd = add_card("0000:03:00.0", "amdgpu", "renderD129", "1:3\n");
  root.write(add_card("0000:04:00.0", "xe", "renderD128", "1:5\n") + "/numa_node", "-1\n");
  add_card("0000:05:00.0", "nvidia", "renderD130", "226:130\n");
  root.write(amd + "/unique_id", "0a1b2c3d4e5f6071\n");
  root.write(amd + "/numa_node", "1\n");
  root.write(amd + "/mem_info_vram_total", "1048576\n");
  root.write(amd + "/gpu_busy_percent", "42\n");
  root.write(amd + "/hwmon/hwmon3/power1_average", "35500000\n");
  root.write(amd + "/hwmon/hwmon3/temp1_input", "48000\n");
  for (const auto& [pid, fd, id] : {std::tuple(900, 3, 7), {900, 4, 7}, {901, 3, 7}, {901, 5, 8}}) {
    link("/dev/null", concat("/proc/", pid, "/fd/", fd));
    root.write(
        concat("proc/", pid, "/fdinfo/", fd),
        concat("drm-pdev: 0000:03:00.0\ndrm-client-id: ", id, "\ndrm-memory-vram: ", id, " KiB\n"));
  }
  // A process that swaps the card for a buffer with a crafted name takes no client from another.
  link("/dev/null", "/proc/899/fd/3");
  root.write("proc/899/fdinfo/3", "name:\t\ndrm-client-id: 7\n");

  const std::vector<Device> cards = drm_cards(root.path());
  ASSERT_EQ(cards.size(), 2);
  EXPECT_EQ(cards[0].id, "GPU-0a1b2c3d4e5f6071");
  EXPECT_EQ(cards[0].memory, mib(1));
  EXPECT_EQ(cards[0].nodes, NodeSet{1});
  EXPECT_EQ(cards[1].id, "PCI-0000:04:00.0");
  EXPECT_EQ(cards[1].vendor, "intel");
  EXPECT_EQ(cards[1].nodes, NodeSet());

  const std::vector<Reading> readings =
      Meter(root.path(), {}, cards).read({901, 900, 899, 999}, {});
  EXPECT_EQ(readings[0].processes, (Processes{{900, kib(7)}, {901, kib(8)}}));
  EXPECT_EQ(readings[0].utilization, 42);
  EXPECT_EQ(readings[0].watts, 35.5);
  EXPECT_EQ(readings[0].celsius, 48);
  EXPECT_EQ(readings[1].processes, Processes());
  EXPECT_EQ(readings[1].watts, kUnknown);

  // More descriptors than there is time for are no fault of the card's.
  const Reading hurried = Meter(root.path(), {.driver_timeout = 0s}, cards).read({900}, {})[0];
  EXPECT_FALSE(hurried.lists_memory || hurried.health);
  EXPECT_EQ(hurried.watts, 35.5);
}

TEST(Inventory, AnIntegratedGpuBesideACardAndANamedCardAreNoGpus) {
  const Device built_in{.id = "PCI-2", .vendor = "intel", .pci_address = "0000:00:02.0"};
  const Device card{.id = "GPU-a", .vendor = "nvidia", .files = {{195, 0}}};
  const Device screen{.id = "/dev/nvidia0", .kind = "display", .files = {{195, 0}}};
  const Device fpga{.id = "/dev/fpga0", .kind = "fpga", .files = {{240, 0}}};
  const Device alias{.id = "/dev/board", .kind = "board", .files = {{240, 0}}};
  const auto kinds = [](std::vector<Device> cards, const std::vector<Device>& named) {
    Variables found;
    for (const Device& device : classify(std::move(cards), named)) found[device.id] = device.kind;
    return found;
  };
  EXPECT_EQ(kinds({built_in}, {fpga, alias}),
            (Variables{{"PCI-2", "gpu"}, {"/dev/fpga0", "fpga"}}));
  EXPECT_EQ(kinds({built_in, card}, {}), (Variables{{"PCI-2", "igpu"}, {"GPU-a", "gpu"}}));
  EXPECT_EQ(kinds({card}, {screen}), (Variables{{"GPU-a", "display"}}));
}

TEST(Access, EachRuntimeSeesTheGrantedCardsAlone) {
  const std::vector<Device> devices{{.id = "GPU-a", .vendor = "nvidia"},
                                    {.id = "GPU-1f", .vendor = "amd"},
                                    {.id = "PCI-1", .vendor = "intel"},
                                    {.id = "PCI-2", .vendor = "intel"}};
  EXPECT_EQ(environment({}, {}), Variables());
  EXPECT_EQ(environment(devices, {}), (Variables{{"CUDA_VISIBLE_DEVICES", ""},
                                                 {"ROCR_VISIBLE_DEVICES", "1"},
                                                 {"ZE_AFFINITY_MASK", "2"}}));
  EXPECT_EQ(environment(devices, {"GPU-a", "GPU-1f", "PCI-2"}),
            (Variables{{"CUDA_VISIBLE_DEVICES", "GPU-a"},
                       {"ROCR_VISIBLE_DEVICES", "GPU-1f"},
                       {"ZE_AFFINITY_MASK", "0"},
                       {"PINFOLD_DEVICES", "GPU-a,GPU-1f,PCI-2"}}));
  EXPECT_EQ(environment(devices, {"PCI-2"}, false).at("ZE_AFFINITY_MASK"), "1");
}

TEST(Access, CudaGetsNumbersOnlyWhereTheyAreCertain) {
  std::vector<Device> devices{{.id = "GPU-a", .vendor = "nvidia"},
                              {.id = "GPU-b", .vendor = "nvidia"},
                              {.id = "GPU-c", .vendor = "nvidia"}};
  const auto visible = [&](const std::vector<std::string>& granted, bool fenced) {
    return environment(devices, granted, fenced, CudaNames::numbers).at("CUDA_VISIBLE_DEVICES");
  };
  EXPECT_EQ(visible({}, true), "");
  EXPECT_EQ(visible({"GPU-c", "GPU-b"}, true), "0,1");
  EXPECT_EQ(visible({"GPU-c", "GPU-b"}, false), "1,2");
  devices[0] = {.id = "MIG-x", .vendor = "nvidia", .parent = "GPU-a"};
  EXPECT_EQ(visible({"GPU-c"}, true), "0");
  EXPECT_EQ(visible({"GPU-c"}, false), "GPU-c");
  EXPECT_EQ(visible({"MIG-x", "GPU-c"}, true), "MIG-x,GPU-c");
}

TEST(Access, LevelZeroCountsStacksAndIntegratedGraphicsLast) {
  const std::vector<Device> devices{{.id = "PCI-0", .kind = kIntegratedKind, .vendor = "intel"},
                                    {.id = "PCI-1", .vendor = "intel", .stacks = 2},
                                    {.id = "PCI-2", .vendor = "intel", .stacks = 2}};
  EXPECT_EQ(environment(devices, {}), (Variables{{"ZE_AFFINITY_MASK", "5"}}));
  EXPECT_EQ(environment(devices, {"PCI-2"}).at("ZE_AFFINITY_MASK"), "0,1");
  EXPECT_EQ(environment(devices, {"PCI-1", "PCI-2"}).at("ZE_AFFINITY_MASK"), "0,1,2,3");
  EXPECT_EQ(environment(devices, {"PCI-2"}, false), (Variables{{"ZE_AFFINITY_MASK", "2,3"},
                                                               {"ZE_FLAT_DEVICE_HIERARCHY", "FLAT"},
                                                               {"PINFOLD_DEVICES", "PCI-2"}}));
}

TEST(Identity, AContainerIsKnownByItsCgroup) {
  const std::string id(64, 'c');
  for (const std::string& path : {"/docker/" + id, "/system.slice/docker-" + id + ".scope",
                                  "/x/libpod-" + id + "/container", "/k.slice:cri-containerd:" + id,
                                  concat("/docker/", std::string(64, 'a'), "/docker/", id)}) {
    EXPECT_EQ(container_id(path), id) << path;
  }
  for (const std::string& path : {std::string("/pinfold/42.1/900"), "/" + id + "c"}) {
    EXPECT_EQ(container_id(path), kUnknown) << path;
  }
}

const std::vector<Device> kCards{{.id = "a", .memory = gib(16)}, {.id = "m", .parent = "b"}};

Reading listing(const char* id, Processes processes) {
  return {
      .id = id, .lists_memory = true, .lists_utilization = true, .processes = std::move(processes)};
}

Members members(std::initializer_list<pid_t> pids, uint64_t start_time = 1) {
  Members all;
  for (const pid_t pid : pids) all[pid] = Identity{pid, start_time, {pid, 40, 7}};
  return all;
}

TEST(Account, JobsOnOneCardGetTheirOwnFiguresToTheByte) {
  constexpr Bytes kSmall{943718};  // 0.9 MiB
  const Reading reading =
      listing("a", {{900, kSmall, 10}, {901, kSmall, 20}, {902, kSmall, 30}, {1, gib(10), 5}});
  for (const pid_t pid : {900, 901, 902}) {
    Account account = Account::open({.devices = {"a"}, .gpu_memory = gib(8)}, kCards);
    account.add({reading}, members({pid}), 10s);
    const int percent = (pid - 899) * 10;
    const Figures figures{kSmall, kSmall, percent, percent * 100ms};
    EXPECT_EQ(account.usage(),
              (std::vector<Usage>{{.id = "a",
                                   .share = gib(8),
                                   .figures = figures,
                                   .share_utilization = 2 * percent,
                                   .process_count = 1,
                                   .processes = {{pid, {pid, 40, 7}, "", kUnknown, figures}}}}));
  }
}

TEST(Account, MembershipIsResolvedAtEachSample) {
  Account account = Account::open({.devices = {"a"}, .gpu_memory = gib(2)}, kCards);
  account.add({listing("a", {})}, members({}), 1s);
  account.add({listing("a", {{900, gib(2), 80}})}, members({900}), 2s);
  account.add({listing("a", {{900, gib(9), 99}})}, members({}), 1s);  // now another job's
  EXPECT_EQ(account.usage()[0].figures, (Figures{gib(2), gib(1), 40, 1600ms}));
  EXPECT_FALSE(account.over_share());

  account.add({listing("a", {{900, gib(2) + Bytes{1}, 0}})}, members({900}, 2), 1s);
  EXPECT_EQ(account.usage()[0].process_count, 2);
  EXPECT_TRUE(account.over_share());
}

TEST(Account, UnknownIsNeverZero) {
  Account account = Account::open({.devices = {"a", "m", "gone"}}, kCards);
  Reading mig{.id = "m", .joules = 5, .lists_memory = true, .processes = {{900, gib(1)}, {901}}};
  account.add({listing("a", {}), mig}, members({900, 901}), 1s);
  mig.joules = 9;
  account.add({listing("a", {{900}}), mig, {.id = "gone", .health = "lost"}}, members({900, 901}),
              1s);

  const std::vector<Usage> usage = account.usage();
  EXPECT_EQ(usage[0].figures, Figures());
  EXPECT_EQ(usage[1].figures, (Figures{gib(1), gib(1)}));
  EXPECT_EQ(usage[1].energy_joules, kUnknown);
  EXPECT_EQ(usage[2], (Usage{.id = "gone", .health = "lost"}));
  EXPECT_TRUE(parse_json(dump(usage))[2].at("peak_memory_bytes").is_null());
}

TEST(Account, ALateReadingStandsForTheTimeThatItWasAwaited) {
  Account busy = Account::open({.devices = {"a"}}, kCards);
  Account idle = busy;
  for (const Reading& reading :
       {Reading{.id = "a", .late = true}, listing("a", {{900, gib(1), 50}}),
        Reading{.id = "a", .late = true}}) {
    busy.add({reading}, members({900}), 2s);
    idle.add({reading}, members({}), 2s);
  }
  EXPECT_EQ(busy.usage()[0].figures, (Figures{gib(1), gib(1), 50, 2s}));
  EXPECT_EQ(busy.devices[0].latest.memory, gib(1));
  EXPECT_EQ(idle.usage()[0].figures, (Figures{Bytes(), Bytes(), 0, 0s}));
}

TEST(Account, AWholeCardsFiguresAreTheJobsWhileItIsAlone) {
  Account account = Account::open({.devices = {"a"}}, kCards);
  const auto add = [&](double joules, Processes processes) {
    account.add({{.id = "a",
                  .utilization = 60,
                  .joules = joules,
                  .lists_memory = true,
                  .processes = std::move(processes)}},
                members({900}), 1s);
  };
  add(1000, {{900, gib(1)}});
  add(1200, {{900, gib(1)}, {899, kUnknown, 10}});  // the last samples of one that has exited
  add(1900, {{900, gib(1)}, {1, gib(1)}});
  add(50, {{900, gib(1)}});  // the driver was loaded again
  EXPECT_EQ(account.usage()[0].energy_joules, 250);
  EXPECT_EQ(account.usage()[0].figures.busy, 1800ms);
}

TEST(Account, ShortProcessesCountOnACardThatTheJobHasToItself) {
  const auto busy_time = [](const Grant& grant, const std::set<std::string>& also_granted) {
    Account account = Account::open(grant, kCards);
    const auto add = [&](double percent, Processes processes) {
      Reading reading = listing("a", std::move(processes));
      reading.utilization = percent;
      account.add({reading}, members({900}), 1s, also_granted);
    };
    add(99, {{700, kUnknown, 99}});  // the end of the job before
    add(80, {{901, kUnknown, 70}});  // one that lived between two readings
    add(60, {});                     // one too short for a sample
    add(50, {{900, gib(1), 10}, {902, kUnknown, 35}});
    add(90, {{900, gib(1), 10}});                    // all are known, so their figures stand
    add(90, {{1, gib(1), 5}, {903, kUnknown, 80}});  // somebody else is on the card
    return account.usage()[0].figures.busy;
  };
  EXPECT_EQ(busy_time({.devices = {"a"}}, {}), 2s);
  EXPECT_EQ(busy_time({.devices = {"a"}}, {"a"}), 200ms);
  EXPECT_EQ(busy_time({.devices = {"a"}, .gpu_memory = gib(2)}, {}), 200ms);
}

TEST(Account, TheLastSamplesOfAKnownProcessCountOnASharedCard) {
  Account account = Account::open({.devices = {"a"}, .gpu_memory = gib(2)}, kCards);
  account.add({listing("a", {{900, gib(1), 20}})}, members({900}), 1s);
  account.add({listing("a", {{900, kUnknown, 60}, {901, kUnknown, 30}})}, members({}), 1s);
  account.add({listing("a", {{900, kUnknown, 99}})}, members({}), 1s);  // the pid's next owner
  const Usage usage = account.usage()[0];
  EXPECT_EQ(usage.figures.busy, 800ms);
  EXPECT_EQ(usage.processes.at(0).figures, (Figures{gib(1), gib(1), 40, 800ms}));
}

TEST(Account, ACardThatWasNotGrantedIsFlagged) {
  Account account = Account::open({}, kCards);
  account.add({listing("a", {{900, gib(1), 5}}), listing("m", {{1, gib(1), 5}})}, members({900}),
              1s);
  ASSERT_EQ(account.usage().size(), 1);
  EXPECT_FALSE(account.usage()[0].granted);
  EXPECT_EQ(account.usage()[0].figures.peak_memory, gib(1));
}

TEST(Account, TheListIsCappedAndASavedAccountGoesOn) {
  Account account = Account::open({.devices = {"a"}}, kCards);
  for (pid_t pid = 1; pid <= 600; ++pid) {
    account.add({listing("a", {{pid, pid == 3 ? gib(1) : mib(1), 1}})}, members({pid}), 1s);
  }
  EXPECT_LE(account.devices[0].processes.size(), kMaxListedProcesses + 1);
  Account resumed = decode<Account>(dump(account)).take();
  for (Account* each : {&account, &resumed}) {
    each->add({listing("a", {{600, mib(2), 1}})}, members({600}), 1s);
  }
  const Usage usage = resumed.usage()[0];
  EXPECT_EQ(usage.figures, account.usage()[0].figures);
  EXPECT_EQ(usage.process_count, 600);
  EXPECT_EQ(usage.processes.size(), kMaxListedProcesses);
  EXPECT_THAT(usage.processes, testing::Contains(testing::Field(&ProcessUsage::pid, 3)));
  EXPECT_EQ(dump(decode<Usage>(dump(usage)).take()), dump(usage));
}

}  // namespace
}  // namespace pinfold::device
