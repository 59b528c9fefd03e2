// tell-user UID LINE PID: adds a line to the error output of one of a job's processes. The job
// chose that file and can make it anything, so this process has only the user's rights.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.h"
#include "cli/commands.h"
#include "proc/account.h"
#include "shepherd/spawn.h"
#include "shepherd/user_file.h"

namespace pinfold::cli {
namespace {

// The process would write over our line.
bool writes_at_own_offset(const std::string& process) {
  const std::string facts = read_file(process + "/fdinfo/2").value_or("");
  const std::string flags(field(facts, "flags").value_or(""));
  return (std::strtoul(flags.c_str(), nullptr, 8) & O_APPEND) == 0;
}

// A pipe that the standard output also goes to may carry data.
bool takes_a_line(const std::string& process, const struct stat& errors) {
  if (S_ISREG(errors.st_mode)) return !writes_at_own_offset(process);
  struct stat output {};
  return S_ISFIFO(errors.st_mode) && stat((process + "/fd/1").c_str(), &output) == 0 &&
         (output.st_dev != errors.st_dev || output.st_ino != errors.st_ino);
}

// With the process's own groups, which the kernel asks of whoever opens its files. The name service
// is not asked, since a warning must not be lost when that is down.
Result<proc::Account> account_of(const std::string& process, std::string_view uid) {
  const std::string status = TRY(read_file(process + "/status"));
  const auto ids = [&](const char* key) {
    std::vector<id_t> found;
    for (const std::string_view word : words(field(status, key).value_or(""))) {
      if (const auto id = parse_integer<id_t>(word)) found.push_back(*id);
    }
    return found;
  };
  const auto user = parse_integer<uid_t>(uid);
  const std::vector<gid_t> gids = ids("Gid");
  // All four, since a set-uid program may have groups that its user has not.
  if (!user || ids("Uid") != std::vector<id_t>(4, *user) || gids.empty()) {
    return Error{concat(process, " is not a process of uid ", uid)};
  }
  return proc::Account{
      .name = std::string(uid), .uid = *user, .gid = gids.front(), .groups = ids("Groups")};
}

}  // namespace

Result<int> tell_user_command(Arguments arguments) {
  if (arguments.size() != 4) return Error{"tell-user takes a uid, a line and a pid"};
  const std::string process = concat("/proc/", TRY(parse_count(arguments[3])));
  const proc::Account user = TRY(account_of(process, arguments[1]));
  if (user.uid != geteuid() && !shepherd::become(user)) return os_error("become", user.name);
  shepherd::append_to_user_file(process + "/fd/2", concat("pinfold: ", arguments[2], '\n'),
                                [&](const auto& file) { return takes_a_line(process, file); });
  return 0;
}

}  // namespace pinfold::cli
