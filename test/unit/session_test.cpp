#include <gmock/gmock.h>

#include "execd_plugin/pam/options.h"
#include "execd_plugin/pam/tools/choice.h"

namespace pinfold::pam {
namespace {

using namespace std::chrono_literals;

TEST(SessionChoice, TheClientsHostComesFirstAndThenTheNewestJob) {
  std::vector<Allocation> jobs{{{1}, Timestamp(10s), {"a", "here"}},
                               {{2}, Timestamp(30s), {"b", "here"}},
                               {{3}, Timestamp(20s), {"A.cluster", "here"}}};
  const auto order_for = [&](std::string_view client) {
    rank_jobs(jobs, client);
    return std::vector{jobs[0].id.job, jobs[1].id.job, jobs[2].id.job};
  };
  EXPECT_THAT(order_for("a.example"), testing::ElementsAre(3, 1, 2));
  EXPECT_THAT(order_for("login"), testing::ElementsAre(2, 3, 1));
  EXPECT_THAT(order_for(""), testing::ElementsAre(2, 3, 1));
  jobs.front().is_suspended = true;
  EXPECT_THAT(order_for("b"), testing::ElementsAre(3, 1, 2));
}

TEST(SessionChoice, FindsTheClientsSocketByItsAddressAndBothPorts) {
  const std::string rest = " 01 00000000:00000000 00:00000000 00000000 4100 0 ";
  const std::string table =
      "sl local_address rem_address st\n"
      "0: 0100007F:0016 0100007F:9C40" +
      rest +
      "11 1\n"
      "1: 0100007F:9C40 0100007F:0016" +
      rest +
      "12 1\n"
      "2: 00000000000000000000000001000000:9C40 00000000000000000000000001000000:0016" +
      rest + "13 1\n";
  EXPECT_EQ(Connection::parse("127.0.0.1 40000 127.0.0.1 22")->socket_in(table), 12);
  EXPECT_EQ(Connection::parse("::1 40000 ::1 22")->socket_in(table), 13);
  EXPECT_EQ(Connection::parse("10.0.0.9 40000 10.0.0.1 22")->socket_in(table), std::nullopt);
  EXPECT_FALSE(Connection::parse("UNKNOWN 65536 UNKNOWN"));
}

TEST(PamOptions, AMistakeLeavesTheOtherOptionsInForce) {
  const Options options = parse_options({"job-only", "groups=a,b", "timeout=0", "config=here"});
  EXPECT_THAT(options.groups, testing::ElementsAre("a", "b"));
  EXPECT_EQ(options.mistakes.size(), 3);
  EXPECT_EQ(options.timeout, 60s);
}

}  // namespace
}  // namespace pinfold::pam
