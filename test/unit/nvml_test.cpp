// NVIDIA's cards, through the stand-in library, loaded as the real one is.
#include <gmock/gmock.h>

#include "base/text.h"
#include "device/access.h"
#include "device/inventory.h"
#include "device/meter.h"
#include "device/nvidia.h"
#include "test/unit/scratch_directory.h"

namespace pinfold::device {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;
using Files = std::vector<DeviceNumber>;
using Processes = std::vector<ProcessReading>;
namespace fs = std::filesystem;

class Nvidia : public testing::Test {
 protected:
  void play(const std::string& scenario, const std::string& library = "libnvml.so") {
    settings.nvml_library = root.path() + '/' + library;
    fs::copy(fs::read_symlink("/proc/self/exe").parent_path() / library, settings.nvml_library,
             fs::copy_options::skip_existing);
    fs::rename(root.write("draft", scenario), settings.nvml_library + ".txt");
  }

  std::vector<Device> devices() {
    NvidiaCards cards_found = list_nvidia_cards(root.path(), settings);
    add_unavailable_cards(root.path(), cards_found);
    return cards_found.devices;
  }

  std::vector<Reading> read() {
    if (!meter) meter.emplace(root.path(), settings, devices());
    return meter->read({}, {"GPU-a", "GPU-b", "GPU-c", "GPU-d", "MIG-x", "MIG-y"});
  }

  void add_capabilities() {
    root.write("proc/devices", "Character devices:\n195 nvidia\n237 nvidia-caps\n");
    root.write("proc/driver/nvidia-caps/mig-minors",
               "config 1\ngpu3/gi1/access 12\ngpu3/gi1/ci0/access 13\ngpu3/gi1/ci1/access 14\n");
  }

  ScratchDirectory root;
  Settings settings;
  std::optional<Meter> meter;
};

TEST_F(Nvidia, ACardIsNamedByUuidAndFencedByMinor) {
  const std::string card = "sys/devices/pci0000:b0/0000:b0:01.0/0000:b1:00.0";
  root.write(card + "/numa_node", "8\n");
  root.write(card + "/drm/renderD129/dev", "226:129\n");
  fs::create_directories(root.path() + "/sys/bus/pci/devices");
  fs::create_symlink(root.path() + '/' + card, root.path() + "/sys/bus/pci/devices/0000:b1:00.0");
  play("card GPU-a 1 4096\ncard GPU-b 0 0\n");

  const std::vector<Device> found = devices();
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0], (Device{.id = "GPU-a",
                              .vendor = "nvidia",
                              .model = "Stand-in",
                              .pci_address = "0000:b1:00.0",
                              .memory = kib(4),
                              .nodes = {8},
                              .bridges = {"pci0000:b0", "0000:b0:01.0"},
                              .files = {{195, 1}, {226, 129}}}));
  EXPECT_EQ(denied_files(found, {"GPU-a"}), (Files{{195, 0}}));
  EXPECT_EQ(found[1].memory, std::nullopt);
  EXPECT_EQ(read()[1].memory_used, std::nullopt);
}

TEST_F(Nvidia, MigInstancesNeedTheirCardAndTheirCapabilities) {
  add_capabilities();
  play(
      "card GPU-a 3 9000\ninstance MIG-x 1 0 1000\ncompute 900 600\ninstance MIG-y 1 1 1000\n"
      "card GPU-b 0 9000\nmig\n");
  const std::vector<Device> found = devices();
  ASSERT_EQ(found.size(), 3);
  EXPECT_EQ(found[0].parent, "GPU-a");
  EXPECT_EQ(found[0].memory, Bytes{1000});
  EXPECT_EQ(found[2].kind, kUnavailableKind);
  EXPECT_EQ(denied_files(found, {"MIG-x"}), (Files{{195, 0}, {237, 14}}));

  const std::vector<Reading> readings = read();
  EXPECT_EQ(readings[0].processes, (Processes{{900, Bytes{600}, std::nullopt}}));
  EXPECT_EQ(readings[0].utilization, std::nullopt);
  EXPECT_FALSE(readings[0].lists_utilization);
  EXPECT_EQ(readings[0].health, std::nullopt);
  EXPECT_EQ(readings[1].processes, Processes());
}

TEST_F(Nvidia, TheLayoutChangesWithTheDriverAndItsInstances) {
  std::set<std::string> layouts{nvidia_layout(root.path())};
  EXPECT_THAT(layouts, ElementsAre(""));
  for (const char* file : {"gpus/0000:b1:00.0/information", "gpus/0000:b2:00.0/information",
                           "capabilities/gpu0/mig/gi1/ci0/access"}) {
    root.write(concat("proc/driver/nvidia/", file), "");
    EXPECT_TRUE(layouts.insert(nvidia_layout(root.path())).second) << file;
    EXPECT_TRUE(layouts.contains(nvidia_layout(root.path())));
  }
}

TEST_F(Nvidia, EveryFormOfTheProcessListGivesTheSameProcesses) {
  const std::string processes =
      "compute 900 2097152\ncompute 901 -1\ngraphics 900 2097152\n"
      "graphics 902 5\ncompute 0 7\ncompute 4294967295 7\n";
  const Processes expected{{900, mib(2), 0}, {901, std::nullopt, 0}, {902, Bytes{5}, 0}};
  for (const char* form :
       {"", "growing\n", "without Processes_v2\n", "without Processes_v2\nrecords 32\n",
        "without Processes_v2\nwithout Processes_v3\n"}) {
    play(concat("card GPU-a 0 9000\n", form, processes));
    const Reading reading = read()[0];
    EXPECT_EQ(reading.processes, expected) << form;
    EXPECT_TRUE(reading.lists_memory) << form;
  }
  meter.reset();
  play("card GPU-a 0 9000\n" + processes, "libnvml-old.so");
  const Reading old = read()[0];
  EXPECT_EQ(old.processes, expected);
  EXPECT_EQ(old.joules, std::nullopt);
  EXPECT_EQ(old.watts, 200);
  EXPECT_EQ(old.health, std::nullopt);
}

TEST_F(Nvidia, RecordSizesThatBothLookValidAreToldApart) {
  for (const char* size : {"24", "32"}) {
    play(concat("card GPU-a 0 9000\nwithout Processes_v2\nrecords ", size,
                "\ncompute 900 2097152\ncompute 901 2097152\n"));
    EXPECT_EQ(read()[0].processes, (Processes{{900, mib(2), 0}, {901, mib(2), 0}})) << size;
  }
}

TEST_F(Nvidia, ALongListIsReadWhole) {
  std::string scenario = "card GPU-a 0 9000\nwithout Processes_v2\nrecords 32\n";
  for (int pid = 1; pid <= 700; ++pid)
    scenario += concat("compute ", pid, " 1\nsample ", pid, " 2\n");
  play(scenario);
  const Processes processes = read()[0].processes;
  ASSERT_EQ(processes.size(), 700);
  EXPECT_EQ(processes.back(), (ProcessReading{700, Bytes{1}, 2}));
}

TEST_F(Nvidia, SamplesAreAveragedOnceAndImpossibleOnesDropped) {
  play(
      "card GPU-a 0 9000\nbusy 4294967295\ncompute 900 1\ncompute 901 1\n"
      "sample 900 40 11\nsample 900 60 12\nsample 900 101 13\nsample 901 4294967295 14\n");
  const Reading first = read()[0];
  EXPECT_EQ(first.processes, (Processes{{900, Bytes{1}, 50}, {901, Bytes{1}, std::nullopt}}));
  EXPECT_EQ(first.utilization, std::nullopt);
  const Reading second = read()[0];
  EXPECT_EQ(second.processes, (Processes{{900, Bytes{1}, 0}, {901, Bytes{1}, 0}}));
  EXPECT_EQ(second.health, std::nullopt);
}

TEST_F(Nvidia, AnMpsClientWithoutSamplesIsNotKnownToBeIdle) {
  play(
      "card GPU-a 0 9000\ncompute 800 1\nsample 800 90\ncompute 900 2\nmps 900 2\ncompute 901 3\n");
  EXPECT_EQ(read()[0].processes,
            (Processes{{800, Bytes{1}, 90}, {900, Bytes{2}, std::nullopt}, {901, Bytes{3}, 0}}));
}

TEST_F(Nvidia, ALostCardAndAHungOneCostTheOthersNothing) {
  play("card GPU-a 0 9000\ncard GPU-b 1 9000\ncard GPU-c 2 9000\ncard GPU-d 3 9000\n");
  const std::vector<Device> found = devices();
  settings.driver_timeout = 1s;
  meter.emplace(root.path(), settings, found);
  while (!read()[3].lists_memory) continue;
  play(
      "card GPU-a 0 9000\ncompute 900 7\ncard GPU-b 1 9000\nfault lost\n"
      "card GPU-c 2 9000\nfault hang\ncard GPU-d 3 9000\necc 2\n");
  std::vector<Reading> readings = read();
  while (!readings[2].health || !readings[0].celsius || !readings[3].celsius) readings = read();

  EXPECT_EQ(readings[0].memory_used, Bytes{7});
  EXPECT_EQ(readings[0].health, std::nullopt);
  EXPECT_THAT(readings[1].health, Optional(HasSubstr("GPU is lost")));
  EXPECT_THAT(readings[2].health, Optional(HasSubstr("no answer")));
  EXPECT_EQ(readings[3].health, "2 uncorrected memory errors");
  for (const Reading& failed : {readings[1], readings[2]}) {
    EXPECT_FALSE(failed.lists_memory || failed.memory_used || failed.utilization || failed.watts);
  }
}

TEST_F(Nvidia, ASlowCardIsNotGivenAnothersFault) {
  play("card GPU-a 0 9000\ncard GPU-b 1 9000\n");
  const std::vector<Device> found = devices();
  settings.driver_timeout = 1h;
  meter.emplace(root.path(), settings, found);
  play("card GPU-a 0 9000\nfault lost\ncard GPU-b 1 9000\nfault hang\n");
  const Reading slow = read()[1];
  EXPECT_TRUE(slow.late);
  EXPECT_EQ(slow.health, std::nullopt);
}

TEST_F(Nvidia, CardsThatCannotBeDescribedStayFenced) {
  play(
      "card GPU-a 2 9000\nfault lost\ncard GPU-b 0 9000\ncard GPU-c 1 9000\nwithout MinorNumber\n");
  EXPECT_EQ(denied_files(devices(), {"GPU-b"}), (Files{{195, 1}, {195, 2}}));

  root.write("proc/driver/nvidia/gpus/0000:b1:00.0/information", "");
  for (const char* name : {"nvidia5", "nvidiactl", "nvidia-uvm"})
    root.write(concat("dev/", name), "");
  settings.nvml_library = root.path() + "/missing.so";
  const std::vector<Device> found = devices();
  EXPECT_EQ(denied_files(found, {}), (Files{{195, 0}, {195, 5}}));
  EXPECT_EQ(found.at(0).kind, kUnavailableKind);
  EXPECT_THAT(found.at(0).model, HasSubstr("missing.so"));
}

}  // namespace
}  // namespace pinfold::device
