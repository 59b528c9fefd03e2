// The agent's memory of the devices, and whom it takes for one client.
#include <gtest/gtest.h>

#include "agent/clients.h"
#include "agent/history.h"
#include "config/endpoint.h"

namespace pinfold::agent {
namespace {

using namespace std::chrono_literals;

const JobRun kAda{{42, 1}, "aa", 1000};
const JobRun kBob{{43, 1}, "bb", 1001};

device::Reading reading(std::vector<device::ProcessReading> processes) {
  return {.id = "a",
          .watts = 100,
          .lists_memory = true,
          .lists_utilization = true,
          .processes = std::move(processes)};
}

TEST(History, UseGoesToItsJobOrToNone) {
  History history;
  history.add({reading({{900, mib(1), 10}, {901, mib(2), 20}, {1, gib(10), 5}}),
               {.id = "b", .health = "lost"}},
              {.granted = {{"a", {kAda}}, {"b", {kBob}}}, .processes = {{900, kAda}, {901, kBob}}},
              10s, 2s);
  const Period good = history.recall("a", 10s, 1s);
  EXPECT_EQ(good.jobs.at(kAda).tally.figures(), (device::Figures{mib(1), mib(1), 10, 200ms}));
  EXPECT_TRUE(good.jobs.at(kAda).granted);
  EXPECT_FALSE(good.jobs.at(kBob).granted);
  EXPECT_EQ(good.unattributed.figures().peak_memory, gib(10));
  EXPECT_EQ(good.joules, 200);

  const Period lost = history.recall("b", 10s, 1s);
  EXPECT_EQ(lost.health, "lost");
  EXPECT_EQ(lost.jobs.at(kBob).tally.figures(), device::Figures());
  EXPECT_EQ(lost.unattributed.figures(), device::Figures());
}

TEST(History, ALateReadingStandsForTheTimeThatItWasAwaited) {
  History history;
  const Occupancy ada{.processes = {{900, kAda}}};
  history.add({reading({{900, mib(1), 50}})}, ada, 1s, 1s);
  history.add({{.id = "a", .late = true}}, ada, 3s, 2s);
  history.add({reading({{900, mib(1), 50}})}, ada, 4s, 1s);
  const Period stretch = history.recall("a", 4s, 60s);
  EXPECT_EQ(stretch.jobs.at(kAda).tally.figures().busy, 2s);
  EXPECT_EQ(stretch.unattributed.figures().peak_memory, Bytes());
  EXPECT_EQ(stretch.joules, 400);
}

// A period that is a second longer than the last answer reaches one more of those that are kept.
size_t periods_kept(const History& history, Duration now) {
  Duration seen{};
  for (size_t count = 0;; ++count) {
    const Duration longer = history.recall("a", now, seen + 1s).span;
    if (longer == seen) return count;
    seen = longer;
  }
}

TEST(History, ADayIsKeptInLittleSpaceAndEachPeriodIsMetClosely) {
  History history;
  Duration now{};
  while (now < 30h) history.add({reading({})}, {}, now += 5s, 5s);
  EXPECT_GT(periods_kept(history, now), 100);
  EXPECT_LT(periods_kept(history, now), 400);
  for (const Duration period : {5s, 60s, 3600s, 86400s}) {
    const Period stretch = history.recall("a", now, period);
    EXPECT_GE(stretch.span, period);
    EXPECT_LE(stretch.span, period + period / 20);
    EXPECT_EQ(stretch.joules, 100 * seconds(stretch.span));
  }
  history.add({}, {}, now + 24h, 5s);
  EXPECT_EQ(history.recall("a", now + 24h, 100h).span, 0s);
}

TEST(ClientNames, AUsersSubordinateIdsAreOneClient) {
  const ClientNames names("ada:100000:65536\nbob:165536:10\n\nbad:line\nada:4294967290:99\n");
  EXPECT_EQ(names.of_user(100000), names.of_user(165535));
  EXPECT_EQ(names.of_user(100000), names.of_user(4294967294));
  EXPECT_NE(names.of_user(165535), names.of_user(165536));
  EXPECT_NE(names.of_user(165545), names.of_user(165546));
  EXPECT_NE(names.of_user(0), names.of_user(99999));
}

TEST(ClientNames, EveryLoopbackAddressIsOneClient) {
  const auto name = [](const char* address) {
    const config::Endpoint endpoint = config::parse_endpoint(address).take();
    return ClientNames::of_address(reinterpret_cast<const sockaddr&>(endpoint.address));
  };
  EXPECT_EQ(name("127.0.0.1:1"), name("127.9.8.7:2"));
  EXPECT_EQ(name("127.0.0.1:1"), name("[::ffff:127.9.8.7]:2"));
  EXPECT_EQ(name("192.0.2.1:1"), name("192.0.2.1:2"));
  EXPECT_NE(name("192.0.2.1:1"), name("192.0.2.2:1"));
  EXPECT_NE(name("[2001:db8::1]:1"), name("[2001:db8::2]:1"));
}

}  // namespace
}  // namespace pinfold::agent
