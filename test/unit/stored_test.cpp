// Every member that a release stored in test/stored is still understood.
#include <gmock/gmock.h>

#include <filesystem>

#include "base/fd.h"
#include "base/json.h"
#include "base/seal.h"
#include "base/text.h"
#include "execd_plugin/slurm/note.h"
#include "job/recording.h"
#include "ledger/ledger.h"
#include "report/report.h"
#include "test/unit/scratch_directory.h"

namespace pinfold {
namespace {

namespace fs = std::filesystem;

// A later release may add members.
void expect_kept(std::string_view stored, std::string_view rewritten) {
  const auto members = [](std::string_view line) {
    return parse_json(line.substr(line.find('{'))).flatten();
  };
  const Json before = members(stored);
  const Json after = members(rewritten);
  for (const auto& [path, value] : before.items()) {
    EXPECT_EQ(after.value(path, Json("missing")), value) << path;
  }
}

class StoredTest : public testing::TestWithParam<fs::path> {};

TEST_P(StoredTest, JournalsLoseNothing) {
  for (const char* job : {"2.1", "3.7", "4.1"}) {
    const std::string text = read_file(GetParam() / "state/jobs" / job).take();
    const auto lines = split(text, '\n');
    expect_kept(lines[0], ledger::encode(ledger::decode_record(concat(lines[0], '\n')).take()));
    expect_kept(lines[1], ledger::encode(ledger::decode_progress(concat(lines[1], '\n')).take()));
  }
}

TEST_P(StoredTest, TheReportLosesNothing) {
  const std::string line = read_file(GetParam() / "spool/reports.jsonl").take();
  expect_kept(line, report::encode(report::decode(line).take()));
}

TEST_P(StoredTest, TheLedgerStillHoldsItsGrants) {
  const ScratchDirectory scratch;
  fs::copy(GetParam() / "state", scratch.path(), fs::copy_options::recursive);
  ledger::Store store = ledger::Store::open(scratch.path()).take();
  store.boot_id = ledger::Journal::open(store, {2, 1})->record().boot_id;
  const ledger::Ledger ledger = ledger::Ledger::lock(store).take();
  ASSERT_TRUE(ledger.is_valid());
  EXPECT_EQ(ledger.bookings().dedicated_cpus.any(), (CpuSet{0, 2, 3}));
  const std::string line = store.top.read("ledger").take();
  expect_kept(dump(parse_json(line.substr(line.find('{'))).at("bookings")),
              dump(ledger.bookings()));
}

TEST_P(StoredTest, ASlurmJobsNoteLosesNothing) {
  const ScratchDirectory scratch;
  const Directory stored = Directory::open(GetParam() / "state/slurm").take();
  const Directory rewritten = Directory::open(scratch.path()).take();
  ASSERT_TRUE(slurm::save_note(rewritten, 5, slurm::load_note(stored, 5).take()));
  expect_kept(stored.read("5").take(), rewritten.read("5").take());
}

// The members that have been added to version 1 since those samples.
TEST(StoredMembers, AnOriginAndTheNamesOfTasksAreKept) {
  const std::string record =
      seal({"job", 1}, R"({"job":57,"task":1,"origin":{"scheduler":"slurm",)"
                       R"("cluster":"c","id":"55_2","attempt":2,"host_count":3}})");
  EXPECT_EQ(ledger::decode_record(record)->origin, (Origin{"slurm", "c", "55_2", 2, 3}));
  expect_kept(record, ledger::encode(*ledger::decode_record(record)));
  const std::string progress =
      seal({"progress", 1}, R"({"stage":"running","tasks":2,"task_names":["10"]})");
  expect_kept(progress, ledger::encode(*ledger::decode_progress(progress)));
}

TEST(StoredMembers, Version1OfARecordingIsKept) {
  const std::string stored =
      R"({"run_id":"9dfc8a43b4a5","tracks":{"interval":1.0,"until":1.5,"rates":[)"
      R"([[2.0,1000000,0.5,500000],2.25,1.5],[[8.0,1000000],8.0,1.0],[[],0.0,0.0],[[],0.0,0.0],)"
      R"([[],0.0,0.0],[[],0.0,0.0]],"held":[4096.0,1000000,null,0],"last_held":4096,)"
      R"("gpus":{"GPU-a":[[80.0,1000000],[1024.0,1000000]]}},"programs":[{"name":"a","count":2,)"
      R"("cpu_seconds":2.0,"peak_held_bytes":4096,"peak_at_seconds":0.75}],)"
      R"("victims":[{"name":"a","pid":7,"held_bytes":4096,"at_seconds":1.5}]})";
  const job::Recording recording = decode<job::Recording>(stored).take();
  expect_kept(stored, dump(recording));
  EXPECT_THAT(timeline_of(recording.tracks).cpus, testing::ElementsAre(2, 0.5));
  EXPECT_THAT(timeline_of(recording.tracks).read, testing::ElementsAre(8, std::nullopt));
}

INSTANTIATE_TEST_SUITE_P(Releases, StoredTest,
                         testing::ValuesIn(std::vector<fs::path>(
                             fs::directory_iterator(fs::path(PINFOLD_SOURCE_DIR) / "test/stored"),
                             {})));

}  // namespace
}  // namespace pinfold
