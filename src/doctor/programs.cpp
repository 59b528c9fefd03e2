#include "doctor/programs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/directory.h"
#include "base/text.h"
#include "hook/hook.h"
#include "proc/account.h"
#include "proc/daemon.h"
#include "proc/stat_file.h"

namespace pinfold::doctor {
namespace {

// Not a daemon's account, nor `nobody`, to whom NFS maps root.
bool is_another_person(uid_t uid) {
  constexpr uid_t kFirstPerson = 1000;
  constexpr uid_t kNobody = 65534;
  return uid >= kFirstPerson && uid != kNobody && uid != geteuid();
}

// The file and each directory above it, by its name and then by where that name's links lead.
std::vector<std::string> ways_to(const std::string& path) {
  std::error_code ignored;
  std::vector<std::string> parts;
  for (const std::string& end : {path, std::filesystem::weakly_canonical(path, ignored).string()}) {
    for (parts.push_back(end); parts.back() != parent_path(parts.back());) {
      parts.push_back(parent_path(parts.back()));
    }
  }
  return parts;
}

}  // namespace

Result<std::string> ask(const std::vector<std::string>& command) {
  hook::Call call{.command = command};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    call.environment.emplace_back(*variable);
  }
  auto output = hook::output_of(call);
  if (output) return output;
  return output.error().with_remedy(
      concat("check that '", join(command, " "), "' works on this host"));
}

std::string unfolded(std::string text) {
  for (size_t at = 0; (at = text.find("\\\n", at)) != std::string::npos;) text.replace(at, 2, " ");
  return text;
}

bool is_stopped(pid_t pid) {
  const char state = proc::status(pid).value_or({}).state;
  return state == 'T' || state == 't';
}

std::optional<Timestamp> running_since(std::string_view name) {
  const std::optional<proc::Identity> oldest = proc::find_daemon(name, proc::Proof::name);
  if (!oldest) return std::nullopt;
  return std::chrono::system_clock::now() - uptime() + proc::from_clock_ticks(oldest->start_time);
}

bool check_guarded(const std::string& path, Findings& findings) {
  std::optional<std::pair<std::string, uid_t>> foreign;
  for (const std::string& part : ways_to(path)) {
    struct stat status {};
    if (part == "." || stat(part.c_str(), &status) != 0) continue;
    // In a sticky directory, such as /tmp, nobody can replace what is another's.
    if ((status.st_mode & S_IWOTH) != 0 && (part == path || (status.st_mode & S_ISVTX) == 0)) {
      findings.fail(concat("any user can change ", path), concat("run 'chmod o-w ", part, '\''));
      return false;
    }
    if (is_another_person(status.st_uid)) foreign = {part, status.st_uid};
  }
  if (!foreign) return true;
  findings.warn(concat(proc::user_name(foreign->second), " can change ", path),
                concat("unless that is an admin, run 'chown root ", foreign->first, '\''));
  return true;
}

bool check_program(const std::string& path, std::string remedy, Findings& findings) {
  struct stat status {};
  const bool found = stat(path.c_str(), &status) == 0;
  if (found && S_ISREG(status.st_mode) && eaccess(path.c_str(), X_OK) == 0) {
    return check_guarded(path, findings);
  }
  findings.fail(concat(printable(path), found ? " cannot be run" : " is missing"),
                std::move(remedy));
  return false;
}

}  // namespace pinfold::doctor
