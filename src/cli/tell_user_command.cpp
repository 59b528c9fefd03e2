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

}  // namespace

Result<int> tell_user_command(Arguments arguments) {
  if (arguments.size() != 4) return Error{"tell-user takes a uid, a line and a pid"};
  const std::string process = concat("/proc/", TRY(parse_count(arguments[3])));
  if (const std::string uid = arguments[1]; uid != concat(geteuid())) {
    proc::Account user = TRY(proc::find_account(uid));
    // The kernel shows a process's files only to one that also has its group.
    const std::string status = TRY(read_file(process + "/status"));
    const std::string_view ids = field(status, "Gid").value_or("");
    user.gid = parse_integer<gid_t>(ids.substr(0, ids.find('\t'))).value_or(user.gid);
    if (!shepherd::become(user)) return os_error("become", user.name);
  }
  shepherd::append_to_user_file(process + "/fd/2", concat("pinfold: ", arguments[2], '\n'),
                                [&](const auto& file) { return takes_a_line(process, file); });
  return 0;
}

}  // namespace pinfold::cli
