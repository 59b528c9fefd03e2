// The readers of /proc, and finding the root among the mounts that they describe.
#include <gmock/gmock.h>
#include <unistd.h>

#include "base/text.h"
#include "cgroup/root.h"
#include "cgroup/walk.h"
#include "proc/mounts.h"
#include "proc/process.h"
#include "proc/timed_read.h"
#include "test/unit/scratch_directory.h"

namespace pinfold {
namespace {

using testing::ElementsAre;

std::string mount(const std::string& root, const std::string& point, const std::string& type,
                  const std::string& options, const std::string& tags = "shared:9") {
  return concat("30 25 0:26 ", root, ' ', point, " rw,nosuid ", tags, " - ", type, " none ",
                options, '\n');
}

std::vector<std::string> roots(const std::string& path, const std::string& mountinfo,
                               const std::string& own = "") {
  std::vector<std::string> directories;
  for (const auto& hierarchy :
       cgroup::resolve(path, proc::parse_cgroup_mounts(mountinfo), proc::parse_memberships(own))) {
    directories.push_back(hierarchy.directory);
  }
  return directories;
}

TEST(Mounts, AreMatchedByTheControllersOwnOptionInAnyOrder) {
  const std::string mountinfo =
      mount("/", "/cpuset-like", "cgroup", "rw,memory") +
      mount("/", "/a", "cgroup", "rw,cpu,cpuacct") + mount("/", "/b", "cgroup", "rw,cpuset") +
      mount("/", "/c", "cgroup", "rw,name=cpuset") + mount("/", "/d", "tmpfs", "rw,pids");
  EXPECT_THAT(roots("/p", mountinfo), ElementsAre("/b/p", "/a/p", "/cpuset-like/p"));
}

TEST(Mounts, MayHoldEscapesAndBeLong) {
  const std::string mountinfo =
      mount("/", "/big", "overlay", "lowerdir=" + std::string(8192, 'x')) +
      mount("/", "/my\\040cgroups\\134", "cgroup2", "rw", std::string(4096, 't'));
  EXPECT_THAT(roots("/p", mountinfo), ElementsAre("/my cgroups\\/p"));
}

TEST(Mounts, OfASubtreeReachOnlyWhatIsBeneathIt) {
  const std::string subtree = mount("/batch", "/sub", "cgroup2", "rw");
  EXPECT_THAT(roots("/batch/p", subtree), ElementsAre("/sub/p"));
  EXPECT_THAT(roots("/sub/p", subtree), ElementsAre("/sub/p"));
  EXPECT_THAT(roots("p", subtree, "0::/batch/me\n"), ElementsAre("/sub/me/p"));
  EXPECT_THAT(roots("/batches/p", subtree), ElementsAre());
  EXPECT_THAT(roots("/other", subtree + mount("/", "/all", "cgroup2", "rw")),
              ElementsAre("/all/other"));
}

TEST(Mounts, ThatAreCoveredOrReadOnlyAreNotUsed) {
  EXPECT_THAT(roots("/p", mount("/", "/c", "cgroup2", "rw") + mount("/", "/c", "tmpfs", "rw")),
              ElementsAre());
  EXPECT_THAT(roots("/p", "1 0 0:1 / /c ro,nosuid - cgroup2 none rw\n"), ElementsAre());
}

TEST(Mounts, KeepTheOldCpusetSpelling) {
  const auto mounts =
      proc::parse_cgroup_mounts(mount("/", "/dev/cpuset", "cgroup", "rw,cpuset,noprefix"));
  EXPECT_TRUE(cgroup::resolve("/p", mounts, {}).at(0).has("noprefix"));
}

TEST(Root, BeneathTheCallerDiffersByHierarchy) {
  const std::string mountinfo =
      mount("/", "/m", "cgroup", "rw,memory") + mount("/", "/u", "cgroup2", "rw");
  EXPECT_THAT(roots("p", mountinfo, "4:memory:/a:b\n0::/\n"), ElementsAre("/u/p", "/m/a:b/p"));
}

TEST(Status, KeepsTheWholeChainOfPids) {
  const std::string start = "Name:\tx\nState:\tS (sleeping)\nTgid:\t902\nUid:\t7\t7\t7\t7\n";
  EXPECT_THAT(proc::parse_status(start + "NSpid:\t902\t40\t7\n")->ns_pids, ElementsAre(902, 40, 7));
  EXPECT_THAT(proc::parse_status(start)->ns_pids, ElementsAre(902));
  EXPECT_FALSE(proc::parse_status("Name:\tx\n"));
}

TEST(StartTime, IsFoundBehindAnyNameAndNotForTheDead) {
  const auto stat = [](char state, int threads) {
    return concat("9 (a) Z (b) ", state, " 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 ", threads,
                  " 0 777 0 0");
  };
  EXPECT_EQ(*proc::parse_start_time(stat('S', 1)), 777U);
  EXPECT_EQ(*proc::parse_start_time(stat('Z', 2)), 777U);
  EXPECT_EQ(proc::parse_start_time(stat('Z', 1)).error().code, ESRCH);
}

TEST(Identity, IsNotSharedByALaterProcessOfTheSamePid) {
  const proc::Identity self = *proc::identify(getpid());
  EXPECT_TRUE(proc::may_be_alive(self));
  EXPECT_FALSE(proc::may_be_alive({self.pid, self.start_time + 1}));
}

TEST(Walk, GoesDeeperThanAPathCanBeLong) {
  const ScratchDirectory scratch;
  constexpr int kDepth = 1200;
  Directory bottom = Directory::open(scratch.path()).take();
  for (int level = 0; level < kDepth; ++level) bottom = bottom.make_child("a b\nc", 0700).take();
  const auto top = Directory::open(scratch.path());
  int seen = 0;
  EXPECT_TRUE(cgroup::walk(*top, cgroup::Order::deepest_first, [&](const Directory&) {
    ++seen;
    return Status();
  }));
  EXPECT_EQ(seen, kDepth + 1);
  EXPECT_TRUE(cgroup::remove_descendants(*top));
  EXPECT_THAT(*top->list(), ElementsAre());
}

}  // namespace
}  // namespace pinfold
