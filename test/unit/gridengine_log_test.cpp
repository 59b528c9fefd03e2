#include <gtest/gtest.h>

#include "base/text.h"
#include "execd_plugin/gridengine/execd_log.h"

namespace pinfold::gridengine {
namespace {

TEST(ExecdLog, NamesTheFirstLimitOfItsOwnJob) {
  const auto cause = [](std::string_view words) {
    return limit_named_in(concat("01/05/2026 09:00:00|  main|node1|W|job ", words, '\n'), {12, 1});
  };
  EXPECT_EQ(cause("12.1 exceeded hard wallclock time"), Outcome::timeout);
  EXPECT_EQ(cause("12.1 exceeded soft wallclock time"), Outcome::timeout);
  EXPECT_EQ(cause("12.1 exceeds job hard limit \"h_vmem\" of queue \"all.q\""), Outcome::oom);
  EXPECT_EQ(cause("12.1 exceeds job hard limit \"h_cpu\" of queue \"all.q\""), Outcome::failed);
  EXPECT_EQ(cause("12.1 exceeds job hard limit \""), Outcome::failed);
  EXPECT_EQ(cause("12 exceeds job hard limit \"h_rss\""), Outcome::oom);
  EXPECT_EQ(cause("12.10 exceeded hard wallclock time"), std::nullopt);
  EXPECT_EQ(cause("112.1 exceeded hard wallclock time"), std::nullopt);
}

}  // namespace
}  // namespace pinfold::gridengine
