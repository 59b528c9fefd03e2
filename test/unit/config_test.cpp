#include "config/config.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace pinfold {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

TEST(Config, ReadsTheSameWithABomCrlfAndBlankLines) {
  const auto config = parse_config(
      "\xef\xbb\xbf# site\r\n\r\nreserved_memory = \"1.5g\"\r\nreserved_cpus = 0\r\n"
      "sample_interval = 0.5\r\n[pools]\r\nfast = '2-3'",
      "f");
  ASSERT_TRUE(config) << config.error().text();
  EXPECT_EQ(config->site.reserved_memory, mib(1536));
  EXPECT_EQ(config->site.reserved_cpus, CpuSet{0});
  EXPECT_EQ(config->sample_interval, 500ms);
  EXPECT_EQ(config->site.pools.at("fast"), (CpuSet{2, 3}));
}

TEST(Config, TakesReservedMemoryByNode) {
  EXPECT_EQ(
      parse_config("reserved_memory = { 0 = '1G', 8 = 4096 }", "f")->site.reserved_memory_by_node,
      (BytesByNode{{0, gib(1)}, {8, kib(4)}}));
}

TEST(Config, NamesTheFileTheLineTheCauseAndARemedy) {
  const std::pair<std::string, const char*> cases[] = {
      {"reserved_cpu = '0'", "unknown key"},
      {"reserved_memory = 2G", "quotes"},
      {"reserved_memory = -1", "not a size"},
      {"reserved_cpus = '3-1'", "backwards"},
      {"state_dir = 'here'", "absolute"},
      {"state_dir = \"/a\\u0000b\"", "not text"},
      {"cgroup_root = '/a/../b'", "cannot be the cgroup root"},
      {"cgroup_root = '/'", "cannot be the cgroup root"},
      {"sample_interval = 0", "too short"},
      {"freeze_quarantine = 'yes'", "true or false"},
      {"policy = 'tight'", "single-numa-node"},
      {"pools = 3", "not a table"},
      {"pools = { a = '0-1', b = '1-2' }", "in pool 'a' too"},
      {"a = " + std::string(100000, '['), "depth"},
      {join(std::vector<std::string>(100000, "a"), ".") + " = 1", "dots"},
  };
  for (const auto& [line, words] : cases) {
    const auto config = parse_config("# first\n\n" + line + "\n", "site.toml");
    ASSERT_FALSE(config) << line;
    EXPECT_THAT(config.error().text(), AllOf(StartsWith("site.toml:3: "), HasSubstr(words)));
    EXPECT_FALSE(config.error().remedy.empty()) << line;
  }
}

}  // namespace
}  // namespace pinfold
