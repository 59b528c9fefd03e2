// The configuration, and the directories that jobs need.
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/text.h"
#include "doctor/checks.h"
#include "doctor/programs.h"
#include "helper/disk_check.h"
#include "scratch/areas.h"

namespace pinfold::doctor {
namespace {

// A few thousand reports.
constexpr Bytes kLittleRoom = mib(16);

std::string nearest_that_exists(std::string path) {
  while (access(path.c_str(), F_OK) != 0 && path != parent_path(path)) path = parent_path(path);
  return path;
}

bool is_answering(const Status& answers, Findings& findings) {
  if (!answers) findings.fail(answers.error().cause, answers.error().remedy);
  return static_cast<bool>(answers);
}

Status check_takes_writes(const Config& config, std::string_view key, const std::string& path) {
  return helper::check_answers(key, path, helper::Access::write, config.disk_timeout);
}

void check_directory(std::string_view key, const std::string& path, Findings& findings) {
  const std::string name = concat(key, ' ', path);
  // Pinfold makes it when it is first needed.
  const std::string there = nearest_that_exists(path);
  struct statfs disk {};
  if (eaccess((there + "/.").c_str(), W_OK) != 0 || statfs(there.c_str(), &disk) != 0) {
    return findings.fail(os_error("write", name).cause,
                         concat("run this as root, or set ", key, " to a directory for this user"));
  }
  if (!check_guarded(path, findings)) return;
  const Bytes room{disk.f_bavail * disk.f_bsize};
  // Some file systems count neither blocks nor files.
  if ((disk.f_blocks > 0 && room == Bytes{}) || (disk.f_files > 0 && disk.f_ffree == 0)) {
    findings.fail(name + " is full", "make room there");
  } else if (disk.f_blocks > 0 && room < kLittleRoom) {
    findings.warn(concat(name, " has only ", room, " free"), "make room there");
  } else if (disk.f_type == NFS_SUPER_MAGIC) {
    findings.warn(name + " is on NFS, which each job then waits for",
                  concat("set ", key, " to a local disk, and share reports through [delivery]"));
  } else {
    findings.ok(name);
  }
}

}  // namespace

Status check_files(const Config& config, Findings& findings) {
  if (config.file.empty()) {
    findings.ok("no configuration file, so the defaults apply");
  } else if (check_guarded(config.file, findings)) {
    findings.ok("configuration " + config.file);
  }
  if (is_answering(check_state_answers(config), findings)) {
    check_directory("state_dir", config.state_dir, findings);
  }
  if (is_answering(check_takes_writes(config, "spool_dir", config.spool_dir), findings)) {
    check_directory("spool_dir", config.spool_dir, findings);
  }
  return config.rules.private_areas().tmp ? scratch::check_tmp_answers(config) : Status();
}

Status check_state_answers(const Config& config) {
  return check_takes_writes(config, "state_dir", config.state_dir);
}

}  // namespace pinfold::doctor
