#include "ledger/ledger.h"

#include <gmock/gmock.h>

#include "base/seal.h"
#include "base/text.h"
#include "ledger/repair.h"
#include "ledger/run_id.h"
#include "placement/place.h"
#include "test/unit/property.h"
#include "test/unit/scratch_directory.h"
#include "topology/hwloc/discover.h"

namespace pinfold::ledger {
namespace {

class LedgerTest : public testing::Test {
 protected:
  Record record(uint64_t job, const CpuSet& cpus) const {
    return {.id = {job},
            .run_id = new_run_id(),
            .boot_id = store.boot_id,
            .grant = {.job_class = JobClass::dedicated, .cpus = cpus, .mems = {0}}};
  }

  Ledger sound_ledger() const {
    Ledger ledger = Ledger::lock(store).take();
    EXPECT_TRUE(ledger.is_valid() || repair(store, ledger, std::nullopt));
    return ledger;
  }

  Journal book(const Record& record) const {
    Ledger ledger = sound_ledger();
    Journal journal = ledger.book(record).take();
    journal.adopt_lock().release();
    ledger.commit();
    return journal;
  }

  CpuSet booked() const { return sound_ledger().bookings().dedicated_cpus.any(); }

  ScratchDirectory scratch;
  Store store = Store::open(scratch.path()).take();
};

TEST_F(LedgerTest, IsTrustedWithoutReadingAnyJournal) {
  book(record(1, {3}));
  scratch.write("jobs/1.1", "unreadable");
  const Ledger ledger = Ledger::lock(store).take();
  EXPECT_TRUE(ledger.is_valid());
  EXPECT_EQ(ledger.bookings().dedicated_cpus.any(), CpuSet{3});
}

TEST_F(LedgerTest, IsRebuiltWhereverItIsCut) {
  book(record(1, {3}));
  const std::string whole = *store.top.read("ledger");
  for (size_t size = 0; size < whole.size(); ++size) {
    scratch.write("ledger", whole.substr(0, size));
    EXPECT_EQ(booked(), CpuSet{3}) << size;
  }
}

TEST_F(LedgerTest, HoldsNothingForAnEarlierBoot) {
  Journal old = book(record(1, {3}));
  store.boot_id = "another";
  EXPECT_EQ(booked(), CpuSet{});
  book(record(2, {3}));
  Ledger ledger = sound_ledger();
  EXPECT_TRUE(ledger.release(old));
  EXPECT_EQ(ledger.bookings().dedicated_cpus.any(), CpuSet{3});
}

TEST_F(LedgerTest, LeavesALaterReleasesJournalAlone) {
  const std::string later = seal({"job", 2}, "{}");
  scratch.write("jobs/1.1", later);
  Ledger ledger = Ledger::lock(store).take();
  EXPECT_EQ(repair(store, ledger, std::nullopt).error().code, ENOTSUP);
  EXPECT_EQ(*store.jobs.read("1.1"), later);
}

TEST_F(LedgerTest, AJournalOfAnEndedRunCannotBeLockedAsTheNextRuns) {
  Journal first = book(record(1, {3}));
  EXPECT_TRUE(sound_ledger().release(first));
  book(record(1, {3}));
  EXPECT_EQ(first.lock().error().kind, ErrorKind::gone);
}

TEST_F(LedgerTest, ATornSaveLosesOnlyItself) {
  Journal journal = book(record(1, {3}));
  journal.progress().tasks.unnamed = 1;
  ASSERT_TRUE(journal.save());
  scratch.write("jobs/1.1", *store.jobs.read("1.1") + "progress 1 12ab {\"sta");
  Journal reopened = Journal::open(store, {1}).take();
  EXPECT_EQ(reopened.progress().tasks.unnamed, 1U);
  reopened.progress().tasks.unnamed = 2;
  ASSERT_TRUE(reopened.save());
  EXPECT_EQ(Journal::open(store, {1})->progress().tasks.unnamed, 2U);
}

TEST_F(LedgerTest, AJournalStaysSmallAndItsWritersSeeEachOther) {
  Journal writers[] = {book(record(1, {3})), Journal::open(store, {1}).take()};
  for (unsigned saves = 0; saves < 3000; ++saves) {
    Journal& journal = writers[saves % 7 % 2];
    const auto lock = journal.lock();
    ASSERT_EQ(journal.progress().tasks.unnamed++, saves);
    ASSERT_TRUE(journal.save());
  }
  EXPECT_LT(store.jobs.read("1.1")->size(), 40000U);
}

// A crash is a holder that goes away before its commit, or in the middle of it.
TEST_F(LedgerTest, GrantsNothingTwiceAndLeaksNothingThroughCrashes) {
  const auto property = [&] {
    const ScratchDirectory directory;
    store = Store::open(directory.path()).take();
    const topology::Topology machine =
        topology::load(concat("pack:", between(1, 3), " [numa(memory=", gib(4).count,
                              ")] core:", between(1, 4), " pu:", between(1, 2)))
            .take();
    std::vector<Journal> live;
    for (uint64_t step = 1; step <= 15; ++step) {
      Ledger ledger = sound_ledger();
      Bookings expected;
      for (const Journal& journal : live) expected.add(journal.record().grant);
      RC_ASSERT(ledger.bookings() == expected);
      RC_ASSERT(expected.dedicated_cpus.layers.size() <= 1U);
      for (const auto& [node, size] : expected.memory) RC_ASSERT(size <= gib(4));

      if (!live.empty() && between(0, 2) == 0) {
        const auto ended = live.begin() + between(0, live.size() - 1);
        RC_ASSERT(static_cast<bool>(ledger.release(*ended)));
        live.erase(ended);
      } else if (const auto grant =
                     placement::place(machine, {}, ledger.bookings(),
                                      {.cores = between(0, 3), .memory = gib(between(1, 5))})) {
        Record started = record(step, {});
        started.grant = *grant;
        live.push_back(ledger.book(started).take());
      }
      const unsigned fate = between(0, 3);
      if (fate > 0) ledger.commit();
      if (fate == 1)
        directory.write("ledger", store.top.read("ledger")->substr(0, between(0, 200)));
    }
    for (const Journal& journal : live)
      RC_ASSERT(static_cast<bool>(sound_ledger().release(journal)));
    RC_ASSERT(sound_ledger().bookings() == Bookings{});
    RC_ASSERT(store.floating()->list()->empty());
  };
  check(property);
}

TEST(Tasks, ARepeatedLeaveRemovesNoOtherTask) {
  Tasks tasks{{"10", "11"}};
  EXPECT_TRUE(tasks.remove("10"));
  EXPECT_FALSE(tasks.remove("10"));
  EXPECT_EQ(tasks.size(), 1U);
}

TEST(Tasks, ThoseThatTheFirstReleaseCountedCanLeaveToo) {
  const Format format{"progress", 1};
  Progress progress = decode_progress(seal(format, R"({"stage":"running","tasks":1})")).take();
  progress.tasks.names.insert("10");
  // That release reads the count, and later ones the names too.
  const std::string line = encode(progress);
  EXPECT_EQ(line, seal(format, R"({"stage":"running","tasks":2,"task_names":["10"]})"));
  Tasks tasks = decode_progress(line)->tasks;
  EXPECT_TRUE(tasks.remove("9"));
  EXPECT_FALSE(tasks.remove("9"));
  EXPECT_EQ(tasks.names, std::set<std::string>{"10"});
}

}  // namespace
}  // namespace pinfold::ledger
