#include "report/report.h"

#include <gmock/gmock.h>

#include "base/fd.h"
#include "report/spool.h"
#include "report/summary.h"
#include "test/unit/scratch_directory.h"

namespace pinfold::report {
namespace {

using testing::Contains;
using testing::HasSubstr;

TEST(Report, ARealNumberStandsForAnIntegerOnlyIfItIsOne) {
  const auto with = [](const std::string& job, const std::string& code) {
    return decode(R"({"schema":1,"job":)" + job + R"(,"task":1,"run_id":"6f","host":"n",)" +
                  R"("ended":"2026","exit":{"reason":"exited","code":)" + code +
                  R"(},"grant":{"class":"shared","cpus":"0","mems":"0"}})");
  };
  ASSERT_TRUE(with("42.0", "3.0"));
  EXPECT_EQ(with("42.0", "3.0")->id.job, 42U);
  for (const char* job : {"10000000000000000000000000000", "-1.0", "1.5"}) {
    EXPECT_FALSE(with(job, "0")) << job;
  }
  EXPECT_FALSE(with("42", "2147483648.0"));
}

TEST(Report, SaysNullForWhatIsNotKnown) {
  const std::string line = encode({});
  EXPECT_THAT(line, HasSubstr(R"("cpu":{"user_seconds":null,"system_seconds":null})"));
  EXPECT_THAT(line, HasSubstr(R"("oom_kills":null)"));
}

TEST(Report, OriginIsOptionalAndMayGainMembers) {
  Report report{.id = {42}, .run_id = "6f"};
  const std::string line = encode(report);
  const std::string start = line.substr(0, line.find(R"(,"origin":null,)"));
  ASSERT_NE(start, line);
  EXPECT_EQ(decode(line).take().origin, std::nullopt);
  EXPECT_EQ(decode(start + "}").take().origin, std::nullopt);
  EXPECT_EQ(decode(start + R"(,"origin":{"scheduler":"x","id":"42","new":[]}})").take().origin,
            (Origin{.scheduler = "x", .id = "42"}));
  report.origin = {"slurm", "alpha", "40_2", 3, 4};
  EXPECT_EQ(decode(encode(report)).take().origin, report.origin);
}

TEST(Report, SummaryNamesAFewRoguesAndCountsTheRest) {
  Report report{.id = {42}};
  report.rogues = {100, std::vector<proc::Process>(32, {911, {911}, "sleep 999"})};
  EXPECT_THAT(summarize(report),
              Contains(HasSubstr("killed 100 leftover processes: 911 (sleep 999), ")));
  EXPECT_THAT(summarize(report), Contains(HasSubstr("and 95 more")));
}

TEST(Report, AWatchedStepIsNotToldOfAKill) {
  Report step;
  step.grant.mode = Mode::watch;
  step.rogues = {1, std::vector<proc::Process>(1, {911, {911}, "sleep 999"})};
  EXPECT_THAT(incidents(step), testing::ElementsAre("found 1 leftover process: 911 (sleep 999)"));
}

TEST(Spool, DoesNotLetATornLineSwallowTheNext) {
  const ScratchDirectory spool;
  const std::string file = spool.write(kSpoolFile, "{\"torn");
  EXPECT_TRUE(SpoolFile::open(spool.path())->append("{\"torn\":0}"));
  EXPECT_EQ(*read_file(file), "{\"torn\n{\"torn\":0}\n");
}

std::string line_of_run(const std::string& run_id) {
  return encode(Report{.id = {42}, .run_id = run_id});
}

// The runs that it finds this time.
std::vector<std::string> catch_up(SpoolSearch& search, const ScratchDirectory& spool) {
  std::vector<std::string> found;
  const auto note = [&](const std::string& run_id, std::string_view line) {
    EXPECT_EQ(line, line_of_run(run_id));
    found.push_back(run_id);
  };
  EXPECT_TRUE(search.catch_up(spool.path(), note, [](uint64_t, uint64_t) {}));
  return found;
}

TEST(Spool, FindsAWholeReportWhereverItLies) {
  const ScratchDirectory spool;
  spool.write(kSpoolFile, std::string((1 << 20) - 4, 'x') + '\n' + line_of_run("across") + '\n' +
                              line_of_run("torn").substr(0, 100) + '\n' + line_of_run("last"));
  spool.write("reports.jsonl.1", line_of_run("rotated") + '\n' + line_of_run("other") + '\n');
  SpoolSearch search;
  for (const char* run_id : {"across", "torn", "last", "rotated", "later"}) search.look_for(run_id);
  EXPECT_THAT(catch_up(search, spool), testing::ElementsAre("across", "last", "rotated"));

  EXPECT_TRUE(SpoolFile::open(spool.path())->append(line_of_run("later")));
  EXPECT_THAT(catch_up(search, spool), testing::ElementsAre("later"));
  search.look_for("other");
  EXPECT_THAT(catch_up(search, spool), testing::ElementsAre("other"));
}

}  // namespace
}  // namespace pinfold::report
