#include "config/rules.h"

#include <gmock/gmock.h>

#include "config/config.h"

namespace pinfold::config {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

TEST(Rules, TheFirstThatMatchesChangesTheSettingsAtTheTop) {
  const auto config = parse_config(
      "\xef\xbb\xbfmode = 'watch'\r\npids = 9\r\n"
      "[[rules]]\r\npartition = 'a'\r\nuser = ['ada', 7]\r\nmode = 'enforce'\r\n"
      "[[rules]]\r\nqueue = 'a'\r\nprivate = 'tmp, ipc'\r\nmemory_margin = '10 %'",
      "f");
  ASSERT_TRUE(config) << config.error().text();
  const Rules& rules = config->rules;
  EXPECT_EQ(rules.rule_for(Subject::of({{"partition", "a"}}, "ada", 1))->line, 3);
  EXPECT_EQ(rules.rule_for(Subject::of({{"queue", "a"}}, "bob", 7))->line, 3);
  EXPECT_EQ(rules.rule_for(Subject::of({}, "ada", 1)), nullptr);
  const JobSettings second = rules.settings_for({.queue = "a", .user = "bob"});
  EXPECT_EQ(second.mode, Mode::watch);
  EXPECT_EQ(second.pids, 9);
  EXPECT_EQ(second.private_areas, (PrivateAreas{.tmp = true, .ipc = true}));
  EXPECT_EQ(second.memory_margin->on(mib(100)), mib(10));
  EXPECT_EQ(rules.only_mode(), std::nullopt);
}

TEST(Rules, AWrongOneIsRefusedWithItsFileAndLine) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"[rules]\nuser = 'a'", "f:1: ", "[[rules]]"},
      {"rules = ['a']", "f:1: ", "[[rules]]"},
      {"[[rules]]\nmode = 'watch'", "f:1: ", "names no jobs"},
      {"[[rules]]\nusers = 'a'", "f:2: ", "unknown key"},
      {"[[rules]]\nuser = 'a'\nstate_dir = '/a'", "f:3: ", "unknown key"},
      {"[[rules]]\nuser = []", "f:2: ", "empty"},
      {"[[rules]]\nuser = 'ada,bob'", "f:2: ", "not one name"},
      {"[[rules]]\nqueue = 'gpu*'", "f:2: ", "without patterns"},
      {"[[rules]]\nuser = 'a'\nmode = 'Watch'", "f:3: ", "enforce and watch"},
      {"[[rules]]\nuser = 'a'\nprivate = [\n'tmp',\n'/dev/shm']", "f:5: ", "tmp, shm and ipc"},
      {"[[rules]]\nuser = 'a'\nprivate = true", "f:3: ", "not text"},
      {"[[rules]]\nuser = 'a'\nmemory_margin = 10", "f:3: ", "10%"},
      {"[[rules]]\nuser = 'a'\nmemory_margin = 0.1", "f:3: ", "10%"},
      {"[[rules]]\nuser = 'a'\npids = 0", "f:3: ", "from 1"},
      {"[[rules]]\nuser = ['a', 'b']\n[[rules]]\nuser = 'a'\nqueue = 'q'", "f:3: ", "on line 1"},
  };
  for (const auto& [text, place, words] : cases) {
    const auto config = parse_config(text, "f");
    ASSERT_FALSE(config) << text;
    EXPECT_THAT(config.error().text(), AllOf(StartsWith(place), HasSubstr(words)));
  }
}

TEST(Rules, ABrokenFileMeansWatchModeOnlyWhereThatIsPlain) {
  EXPECT_TRUE(says_watch_only("\xef\xbb\xbfmode=\"watch\" # enforce later\r\nswap = 1G\r\n"));
  EXPECT_FALSE(says_watch_only("#mode = 'watch'\nswap = 1G"));
  EXPECT_FALSE(says_watch_only("swap = 1G\n[[rules]]\nuser = 'a'\nmode = 'watch'"));
  EXPECT_FALSE(says_watch_only("mode = 'watch'\n[[rules]]\nuser = a\nmode = 'enforce'"));
}

}  // namespace
}  // namespace pinfold::config
