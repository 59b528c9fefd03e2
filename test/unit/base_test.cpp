#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <cstring>

#include "base/directory.h"
#include "base/id_set.h"
#include "base/seal.h"
#include "base/signal_names.h"
#include "base/text.h"
#include "base/units.h"
#include "resource/bookings.h"
#include "resource/job_id.h"
#include "test/unit/scratch_directory.h"

namespace pinfold {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;

#if __GLIBC_PREREQ(2, 32)
TEST(SignalNames, AreThoseOfTheCLibrary) {
  for (int signal = 1; signal <= NSIG; ++signal)
    EXPECT_STREQ(signal_name(signal), sigabbrev_np(signal));
  EXPECT_EQ(signal_name(0), nullptr);
}
#endif

TEST(Size, IsBinaryInEitherCaseAndBytesWhenBare) {
  const std::pair<const char*, uint64_t> cases[] = {
      {"4g", 4ULL << 30},     {"4G", 4ULL << 30},      {"4096", 4096},      {"1.5G", 3ULL << 29},
      {"1.5GiB", 3ULL << 29}, {"512K", 512 << 10},     {" 2 mb ", 2 << 20}, {"0", 0},
      {"0.0001K", 1},         {"8191P", 8191ULL << 50}};
  for (const auto& [text, bytes] : cases)
    EXPECT_EQ(parse_size(text).or_unknown(), Bytes{bytes}) << text;
}

TEST(Size, IsRefusedWithARemedy) {
  for (const char* text :
       {"", "G", "-1G", "1,5G", "1.2.3", "1e3", "4X", "4GG", "8192P", "99999999999999999999"}) {
    const auto size = parse_size(text);
    ASSERT_FALSE(size) << text;
    EXPECT_THAT(size.error().text(), AllOf(HasSubstr(quote(text)), HasSubstr("512M")));
  }
}

TEST(Size, IsShownInItsLargestUnit) {
  EXPECT_EQ(to_string(Bytes{1023}), "1023 B");
  EXPECT_EQ(to_string(mib(256)), "256 MiB");
  EXPECT_EQ(to_string(mib(1536)), "1.5 GiB");
}

TEST(Duration, IsReadInEachForm) {
  const std::pair<const char*, Duration> cases[] = {{"90", 90s},        {"250ms", 250ms},
                                                    {"1.5h", 90min},    {"1d12h", 36h},
                                                    {"1:30:00", 90min}, {"2 min", 2min}};
  for (const auto& [text, span] : cases) EXPECT_EQ(parse_duration(text).or_unknown(), span) << text;
  for (const char* text : {"", "s", "-1", "1:30", "1:60:00", "1h30", "5w", "99999d"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Timestamp, IsUtcToTheMillisecond) {
  EXPECT_EQ(format_timestamp(Timestamp(1767603600s + 7ms)), "2026-01-05T09:00:00.007Z");
}

TEST(CpuList, IsReadAndWrittenAsTheKernelDoes) {
  EXPECT_EQ(*CpuSet::parse("0-3,8\n"), (CpuSet{0, 1, 2, 3, 8}));
  EXPECT_EQ(*CpuSet::parse("1024"), CpuSet{1024});
  EXPECT_EQ(CpuSet::parse("8,0-3,2-5,60-200")->list(), "0-5,8,60-200");
  EXPECT_TRUE(CpuSet::parse("\n")->empty());
}

TEST(CpuList, IsRefusedWithTheCause) {
  const std::pair<const char*, const char*> cases[] = {{"10-6", "backwards"},
                                                       {"1--3", "not a number"},
                                                       {"1-4294967294", "above"},
                                                       {"1,,2", "not a number"}};
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(CpuSet::parse(text).error().cause, HasSubstr(cause));
}

TEST(CpuList, EqualsAnotherOfTheSameMembers) {
  EXPECT_EQ((CpuSet{1, 500} - CpuSet{500}), CpuSet{1});
  EXPECT_EQ((CpuSet{1, 500} & CpuSet{2, 501}), CpuSet{});
  EXPECT_FALSE(CpuSet{1}.contains(CpuSet{1, 500}));
}

TEST(Printable, EscapesWhatCouldHarmAReader) {
  EXPECT_EQ(printable("a\nb\t\x1b[2J"), "a\\nb\\t\\x1b[2J");
  EXPECT_EQ(printable("gr\xc3\xbc\xff\xc0\xaf\xed\xa0\x80\xc3"),
            "gr\xc3\xbc\\xff\\xc0\\xaf\\xed\\xa0\\x80\\xc3");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
}

TEST(Printable, CutsBetweenCharacters) {
  EXPECT_EQ(printable("abcdef", 6), "abcdef");
  EXPECT_EQ(printable("ab\xc3\xbc"
                      "def",
                      6),
            "ab...");
}

TEST(Field, MatchesWholeKeysAtTheStartOfALine) {
  const std::string text = "oom_kill 3\nsome_oom 9\noom 1\nName:\tx y\n";
  EXPECT_EQ(field(text, "oom"), "1");
  EXPECT_EQ(field(text, "Name"), "x y");
  EXPECT_EQ(field(text, "kill"), std::nullopt);
}

TEST(Seal, ExposesEveryCutAndEveryChangedPayloadByte) {
  constexpr Format kFormat{"thing", 1};
  const std::string line = seal(kFormat, "some payload");
  EXPECT_EQ(*unseal(kFormat, line), "some payload");
  for (size_t at = 0; at < line.size(); ++at) {
    EXPECT_EQ(unseal(kFormat, line.substr(0, at)).error().code, EBADMSG) << at;
    std::string changed = line;
    changed[at] ^= 0x40;
    EXPECT_EQ(unseal(kFormat, changed).error().code, EBADMSG) << at;
  }
}

TEST(Seal, TellsALaterVersionFromDamage) {
  EXPECT_EQ(unseal({"thing", 1}, seal({"thing", 2}, "x")).error().code, ENOTSUP);
}

TEST(Directory, FollowsNoLink) {
  const ScratchDirectory scratch;
  const std::string target = scratch.write("target", "old");
  ASSERT_EQ(symlink(target.c_str(), (scratch.path() + "/link").c_str()), 0);
  const auto directory = Directory::open(scratch.path());
  EXPECT_EQ(directory->read("link").error().code, ELOOP);
  EXPECT_THAT(directory->set("link", "new").error().cause,
              AllOf(HasSubstr("'new'"), HasSubstr("/link")));
  EXPECT_TRUE(directory->replace("link", "new", 0600));
  EXPECT_EQ(*read_file(target), "old");
}

TEST(JobId, HasTaskOneUnlessItSaysOtherwise) {
  EXPECT_EQ(*JobId::parse("42"), (JobId{42, 1}));
  EXPECT_EQ(*JobId::parse("42.7"), (JobId{42, 7}));
  for (const char* text : {"", "42.", ".1", "-1", "4.2.1", "../1", "9007199254740992"}) {
    EXPECT_FALSE(JobId::parse(text)) << text;
  }
}

TEST(Bookings, KeepAnOverlappingGrantWhenTheOtherGoes) {
  const Grant first{
      .job_class = JobClass::dedicated, .cpus = {0, 1}, .memory_by_node = {{8, gib(1)}}};
  const Grant second{.job_class = JobClass::dedicated, .cpus = {1, 2}, .devices = {"a"}};
  Bookings bookings;
  bookings.add(first);
  bookings.add(second);
  bookings.subtract(first);
  EXPECT_EQ(bookings.dedicated_cpus.any(), second.cpus);
  bookings.subtract(second);
  EXPECT_EQ(bookings, Bookings{});
}

}  // namespace
}  // namespace pinfold
