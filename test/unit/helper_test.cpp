#include <gmock/gmock.h>

#include <cerrno>
#include <filesystem>

#include "base/install_paths.h"
#include "base/log.h"
#include "base/text.h"
#include "helper/disk_work.h"
#include "helper/programs.h"
#include "helper/reply.h"
#include "test/unit/scratch_directory.h"

namespace pinfold::helper {
namespace {

TEST(HelperReply, SurvivesTheTrip) {
  const Reply reply{{"on-card"}, {"set", "A  b "}, {kValue, "{}"}};
  EXPECT_EQ(decode(encode(reply)), reply);
  EXPECT_EQ(value_of(reply), "{}");
  EXPECT_EQ(value_of(reply, "other"), "");
}

TEST(HelperReply, AnErrorKeepsItsKindCodeAndRemedyOnOneLine) {
  const Reply reply = decode(encode({to_field({"a\tb\nc", "do this", EIO, ErrorKind::no_room})}));
  ASSERT_EQ(reply.size(), 1U);
  const Error error = to_error(reply.front());
  EXPECT_EQ(std::tie(error.cause, error.remedy, error.code, error.kind),
            std::tuple("a\\tb\\nc", "do this", EIO, ErrorKind::no_room));
}

TEST(HelperReply, AKindOfALaterReleaseIsTheHostsFault) {
  const Error error = to_error({kError, "200 0 something new"});
  EXPECT_EQ(error.kind, ErrorKind::host_fault);
  EXPECT_EQ(error.text(), "something new");
}

TEST(DiskWork, LeavesItsLoggingToTheParent) {
  static std::string logged;
  logged.clear();
  log::set_writer([](log::Level, const std::string& line) { logged += line; });
  const auto work = [](const DiskWork::OnField& send) {
    log::notice("waiting for a lock");
    send({kValue, "1"});
    return Status();
  };
  Reply sent;
  const Status done =
      DiskWork("a disk", std::chrono::minutes(1), work).wait([&](const Field& field) {
        sent.push_back(field);
      });
  log::set_writer(nullptr);
  EXPECT_TRUE(done);
  EXPECT_EQ(logged, "waiting for a lock");
  EXPECT_EQ(sent, Reply(1, Field{kValue, "1"}));
}

// A configured directory, in an installation that was moved to `prefix`.
std::string moved(const std::string& prefix, std::string_view directory) {
  return concat(prefix, directory.substr(std::string_view(kExecPrefix).size()));
}

TEST(HelperPrograms, AreFoundFromEachPartOfAMovedInstallation) {
  const ScratchDirectory scratch;
  const std::string& prefix = scratch.path();
  // The Slurm plugin's directory has the name of a program.
  const std::string plugin_dir = moved(prefix, kLibDir) + "/pinfold";
  std::filesystem::create_directories(plugin_dir);
  std::filesystem::create_directories(moved(prefix, kHelperDir));
  for (const std::string& from :
       {moved(prefix, kBinDir), moved(prefix, kHelperDir), moved(prefix, kLibDir), plugin_dir}) {
    for (const char* name : {"pinfold", "pinfold-load-sensor", "pinfold-shepherd"}) {
      EXPECT_EQ(program_path(name, from), concat(moved(prefix, kBinDir), '/', name)) << from;
    }
    EXPECT_EQ(program_path(kToolsProgram, from), moved(prefix, kHelperDir) + "/pinfold-tools");
  }
}

TEST(HelperPrograms, ACopyOutsideAnyInstallationUsesTheConfiguredOne) {
  const ScratchDirectory scratch;
  for (const std::string& from : {std::string(), moved(scratch.path(), kBinDir)}) {
    EXPECT_EQ(program_path(kToolsProgram, from), concat(kHelperDir, "/pinfold-tools"));
  }
}

TEST(HelperPrograms, ABuildDirectoryHasThemAll) {
  const ScratchDirectory build;
  build.write("config.status", "");
  EXPECT_EQ(program_path("pinfold", build.path()), concat(build.path(), "/pinfold"));
}

}  // namespace
}  // namespace pinfold::helper
