// The configuration, the state and spool directories, and the way on from the spool.
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/text.h"
#include "delivery/deliverer.h"
#include "doctor/checks.h"
#include "doctor/programs.h"

namespace pinfold::doctor {
namespace {

// A few thousand reports.
constexpr Bytes kLittleRoom = mib(16);

std::string nearest_that_exists(std::string path) {
  while (access(path.c_str(), F_OK) != 0 && path != parent_path(path)) path = parent_path(path);
  return path;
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

void check_target(const delivery::Settings& settings, Findings& findings) {
  if (!settings.hook.empty()) {
    const std::string& hook = settings.hook.front();
    if (check_program(hook, "install it, or fix hook in [delivery]", findings)) {
      findings.ok("reports go to the hook " + hook);
    }
  } else if (eaccess((settings.directory + "/.").c_str(), W_OK) != 0) {
    findings.fail(os_error("write", settings.directory).cause,
                  "mount its file system, make it, and let this user write it");
  } else if (check_guarded(settings.directory, findings)) {
    findings.ok("reports go to " + settings.directory);
  }
}

}  // namespace

Status check_files(const Config& config, Findings& findings) {
  if (config.file.empty()) {
    findings.ok("no configuration file, so the defaults apply");
  } else if (check_guarded(config.file, findings)) {
    findings.ok("configuration " + config.file);
  }
  check_directory("state_dir", config.state_dir, findings);
  check_directory("spool_dir", config.spool_dir, findings);
  return {};
}

Status check_delivery(const Config& config, Findings& findings) {
  const bool has_target = config.delivery.has_target();
  if (has_target) {
    check_target(config.delivery, findings);
  } else {
    findings.ok("none is set, so reports stay in the spool");
  }
  const delivery::Backlog backlog = TRY(delivery::count_backlog(config.spool_dir));
  const auto trouble = delivery::last_trouble(config.spool_dir);
  const std::string waiting = counted(backlog.waiting, "report waits", "reports wait");
  if (backlog.waiting > 0 && !has_target) {
    findings.warn(waiting + " for a target", "set [delivery] again, and run 'pinfold deliver'");
  } else if (backlog.waiting > 0 && trouble) {
    findings.fail(concat(waiting, "; the last attempt failed at ", *trouble),
                  "fix that, and run 'pinfold deliver' or wait for the next attempt");
  } else if (backlog.waiting > 0 && !has_deliverer(TRY(delivery::Outbox::open(config.spool_dir)))) {
    findings.warn(waiting + ", and no deliverer runs",
                  "run 'pinfold deliver', or let pinfold-agent run");
  } else if (backlog.waiting > 0) {
    findings.ok(waiting);
  }
  if (backlog.refused > 0) {
    findings.warn(counted(backlog.refused, "report was refused", "reports were refused"),
                  "run 'pinfold deliver' to see why");
  }
  return {};
}

}  // namespace pinfold::doctor
