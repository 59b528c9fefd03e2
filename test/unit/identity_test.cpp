// What is known of a process outlasts a last look at it while it exits.
#include "device/identity.h"

#include <gtest/gtest.h>

#include "base/json.h"
#include "device/account.h"
#include "device/identifier.h"
#include "job/pid_map.h"

namespace pinfold::device {
namespace {

const Identity kWorker{900, 7, {900, 1}, "python train.py", "5e1f"};
const Identity kExitingWorker{900, 7, {0, 0}, "[python]"};
const std::vector<Reading> kWorkerOnCard{
    {.id = "a", .lists_memory = true, .processes = {{900, gib(1)}}}};

TEST(Identity, KnownFactsAreKept) {
  EXPECT_EQ(keep_known(kExitingWorker, kWorker), kWorker);
  EXPECT_EQ(keep_known({900, 7, {900}}, kWorker), kWorker);
}

TEST(Identity, NewFactsAreTaken) {
  const Identity moved{900, 7, {900, 1}, "python test.py", "77aa"};
  EXPECT_EQ(keep_known(kWorker, kExitingWorker), kWorker);
  EXPECT_EQ(keep_known(moved, kWorker), moved);
}

TEST(Identity, ALaterProcessWithThePidInheritsNothing) {
  const Identity later{900, 8, {900}, "[sh]"};
  EXPECT_EQ(keep_known(later, kWorker), later);
}

TEST(Identifier, KeepsWhatItKnewOfAnExitingProcess) {
  const std::vector<std::optional<Identity>> looks{kWorker, kExitingWorker, std::nullopt};
  size_t taken = 0;
  Identifier identifier([&](pid_t, const std::optional<Identity>&) { return looks.at(taken++); });
  for (size_t i = 0; i < looks.size(); ++i) {
    EXPECT_EQ(identifier.identify(kWorkerOnCard, {900}).at(900), kWorker) << i;
  }
}

TEST(Account, KeepsWhatAnEarlierHelperKnewOfAnExitingProcess) {
  Account account = Account::open({.devices = {"a"}}, {});
  account.add(kWorkerOnCard, {{900, kWorker}}, std::chrono::seconds(1));
  account = decode<Account>(dump(account)).take();
  account.add(kWorkerOnCard, {{900, kExitingWorker}}, std::chrono::seconds(1));
  const ProcessUsage process = account.usage().at(0).processes.at(0);
  EXPECT_EQ(process.container_id, kWorker.container_id);
  EXPECT_EQ(process.ns_pids, kWorker.ns_pids);
  EXPECT_EQ(process.command, kWorker.command);
}

TEST(PidTracker, TheSecondLookAddsFactsAndRemovesNone) {
  const job::PidEntry outside{{900, 1}};
  const job::PidEntry inside{{900, 1}, "5e1f"};
  const job::PidEntry exiting{{0, 0}};
  for (const auto& [first, second] : {std::pair(outside, inside), {inside, exiting}}) {
    job::PidTracker tracker;
    const auto update = [&tracker](const job::PidEntry& seen) {
      return tracker.update({900}, [&seen](pid_t) { return seen; });
    };
    EXPECT_TRUE(update(first));
    EXPECT_EQ(update(second), first != inside);
    EXPECT_FALSE(update({{900, 2}, "not read"}));
    EXPECT_EQ(tracker.map(), (job::PidMap{{900, inside}}));
  }
}

}  // namespace
}  // namespace pinfold::device
