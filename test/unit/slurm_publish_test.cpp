#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/seal.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/publish/backlog.h"
#include "execd_plugin/slurm/publish/jobstats.h"
#include "execd_plugin/slurm/publish/summary.h"

namespace pinfold::slurm {
namespace {

Timestamp at_second(int second) {
  return Timestamp(std::chrono::seconds(1767603600 + second));
}

report::Report part_of_job(const std::string& node, int started = 0, unsigned attempt = 1) {
  return {.id = {.job = 7},
          .run_id = node,
          .host = node,
          .uid = 5,
          .started = format_timestamp(at_second(started)),
          .origin = Origin{.scheduler = "slurm", .id = "7", .attempt = attempt}};
}

TEST(SlurmRecords, AReportBelongsToTheRunInWhichItStarted) {
  const std::vector<Record> runs{{.job = 7, .uid = 5, .start = at_second(0), .end = at_second(60)},
                                 {.job = 7, .uid = 5, .start = at_second(63)}};
  EXPECT_EQ(record_of(part_of_job("a", 59), runs), runs.data());
  EXPECT_EQ(record_of(part_of_job("a", -100), runs), runs.data());
  EXPECT_EQ(record_of(part_of_job("a", 64, 2), runs), &runs[1]);
  EXPECT_EQ(record_of(part_of_job("a", -3600), runs), nullptr);
  // A clock that is ahead, and a second run that slurmdbd has not heard of yet.
  EXPECT_EQ(record_of(part_of_job("a", 64), std::span(runs).first(1)), runs.data());
  EXPECT_EQ(record_of(part_of_job("a", 64, 2), std::span(runs).first(1)), nullptr);
}

TEST(SlurmRecords, AUserCannotHideANodeByAFalseStart) {
  const std::vector<Record> runs{{.job = 7, .uid = 5, .start = at_second(0), .end = at_second(60)}};
  report::Report report = part_of_job("a", -3600);
  report.ended = format_timestamp(at_second(61));
  report.wall_time = std::chrono::seconds(3661);
  report.origin->leads = false;
  EXPECT_EQ(record_of(report, runs), runs.data());
}

TEST(SlurmSummary, NeverGivesWayToOneOfFewerNodes) {
  const Record record{.job = 7, .nodes = "n[1-3]"};
  for (const SummaryFormat format : {SummaryFormat::pinfold, SummaryFormat::jobstats}) {
    std::string field;
    for (const auto& [reported, published] : {std::pair{1, 1U}, {2, 2U}, {1, 2U}, {3, 3U}}) {
      accounting::Run run;
      for (int i = 1; i <= reported; ++i) run.push_back(part_of_job(concat('n', i)));
      field = with_summary(field, run, whole_by_records(run, {&record}), format).value_or("");
      EXPECT_EQ(nodes_published_in(field), published) << field;
    }
  }
}

TEST(SlurmSummary, OfAThousandNodesFitsTheDatabase) {
  accounting::Run run;
  for (uint64_t i = 0; i < 1000; ++i) {
    report::Report& report = run.emplace_back(part_of_job(concat('n', i)));
    report.usage = {.user_time = std::chrono::milliseconds(i * i * 7919),
                    .system_time = Duration{},
                    .peak_held = Bytes{i * i * i * 104729}};
    report.devices.assign(4, {.id = std::string(40, 'G'), .processes = {{.ns_pids = {1, 2}}}});
  }
  const Record record{.job = 7, .nodes = "n[0-1999]"};
  const accounting::Whole whole = whole_by_records(run, {&record});
  EXPECT_LT(compact(run, whole).size(), 16U << 10);
  EXPECT_EQ(nodes_published_in(jobstats_comment(run, whole, compact(run, whole)).value_or("")),
            1000U);
}

TEST(SlurmSummary, TakesWhatItCannotUnpackForJobstatsOwn) {
  for (const char* field : {"JS1:", "JS1:!!!!", "JS1:H4sI", "JS1:H4sIA"}) {
    EXPECT_EQ(ours_in_jobstats_comment(field), std::nullopt) << field;
  }
}

TEST(SlurmBacklog, OpensAsItWasSavedWithoutTheFilesThatAreGone) {
  Backlog backlog{.files = {{"gone.jsonl"}, {"a b.jsonl", 3, 900}}};
  backlog.jobs[7] = {"7_1", {{1, 100, 800}}, at_second(0), true};
  const std::string line = encode_backlog(backlog);
  EXPECT_EQ(line,
            seal({"slurm-publish", 1}, "file 3 900 a b.jsonl/job 7 7_1 1767603600 1 0 800 100/"));
  EXPECT_EQ(encode_backlog(decode_backlog(line).value_or({})), line);
  EXPECT_FALSE(decode_backlog(seal({"slurm-publish", 1}, "job 7 7 0 0 1 0 0/")));
}

}  // namespace
}  // namespace pinfold::slurm
