#include "hook/hook.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "base/fd.h"
#include "base/text.h"
#include "scratch_directory.h"

namespace pinfold::hook {
namespace {

using namespace std::chrono_literals;

Call shell(const std::string& script) {
  return {.command = {"sh", "-c", script}, .timeout = 5min};
}

TEST(Hook, GivesStatusOutputAndErrors) {
  Call call = shell("cat; echo \"$A$HOME\" >&2; exit 3");
  call.input = std::string(300'000, 'x');
  call.environment = {"A=b"};
  const Outcome outcome = run(call).take();
  EXPECT_EQ(outcome.output, call.input);
  EXPECT_EQ(failure(call, outcome).cause, "sh exited with status 3: b");
  EXPECT_EQ(run(shell("kill -TERM $$"))->signal, SIGTERM);
}

TEST(Hook, PassesOnArgumentsAsTheyAre) {
  EXPECT_EQ(output_of({.command = {"printf", "[%s]", "\"a b\"", "", "c 'd'"}}).take(),
            "[\"a b\"][][c 'd']");
}

TEST(Hook, KeepsNoMoreThanTheLimit) {
  Call call = shell("head -c 1000000 /dev/zero; head -c 1000000 /dev/zero >&2");
  call.limit = 10;
  const Outcome outcome = run(call).take();
  EXPECT_TRUE(outcome.succeeded() && outcome.truncated);
  EXPECT_EQ(outcome.output.size() + outcome.errors.size(), 20);
  EXPECT_EQ(output_of(call).error().code, EFBIG);
}

TEST(Hook, KillsTheWholeGroupAtTheTimeout) {
  const ScratchDirectory scratch;
  const std::string fifo = scratch.path() + "/held";
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  const Fd held(open(fifo.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  Call call = shell(concat("exec 3>", fifo, "; sleep 999 & echo started; wait"));
  Outcome outcome;
  for (call.timeout = 100ms; outcome.output.empty(); call.timeout *= 2) outcome = run(call).take();
  EXPECT_EQ(failure(call, outcome).code, ETIMEDOUT);
  EXPECT_TRUE(await(held.get(), POLLHUP, uptime() + 1min));
}

TEST(Hook, DoesNotWaitForAChildThatHoldsItsStreams) {
  const auto child = parse_integer<pid_t>(trim(output_of(shell("sleep 999 & echo $!")).take()));
  ASSERT_TRUE(child);
  EXPECT_EQ(kill(child.value_or(INT_MAX), SIGKILL), 0);
}

TEST(Hook, PassesOnNoDescriptor) {
  const Fd inheritable(fcntl(STDERR_FILENO, F_DUPFD, 100));
  EXPECT_EQ(run(shell(concat("test -e /proc/$$/fd/", inheritable.get())))->code, 1);
}

TEST(Hook, AProgramThatCannotStartIsAnErrorAndLeavesNoZombie) {
  EXPECT_EQ(run({.command = {"/no/such/program"}}).error().code, ENOENT);
  EXPECT_EQ(run({.command = {"no-such-program"}}).error().code, ENOENT);
  EXPECT_EQ(run({.command = {"/dev/null"}}).error().code, EACCES);
  EXPECT_LE(waitpid(-1, nullptr, WNOHANG), 0);
}

}  // namespace
}  // namespace pinfold::hook
