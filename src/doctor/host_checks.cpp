// The kernel, the cgroup root, the devices and the live jobs.
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/fd.h"
#include "base/text.h"
#include "cgroup/root.h"
#include "cgroup/rules_daemon.h"
#include "device/inventory.h"
#include "device/sysfs.h"
#include "doctor/checks.h"
#include "doctor/programs.h"
#include "job/lifecycle.h"
#include "job/listing.h"
#include "job/recover.h"

namespace pinfold::doctor {
namespace {

std::string_view origin_of(const cgroup::Root& root) {
  using Origin = cgroup::Root::Origin;
  if (root.origin == Origin::configured) return "as cgroup_root says";
  return root.origin == Origin::prepared ? "prepared by pinfold-setup-cgroups"
                                         : "beneath this process's own";
}

std::string_view layout_of(const cgroup::Root& root) {
  if (!root.hierarchies.front().v2) return "v1";
  return root.hierarchies.size() > 1 ? "v1 with v2" : "v2";
}

// The service or scope of the system's manager that holds `cgroup`.
std::optional<std::string> unit_around(std::string_view cgroup) {
  for (const std::string_view name : split(cgroup, '/')) {
    if (name.ends_with(".service") || name.ends_with(".scope")) return std::string(name);
  }
  return std::nullopt;
}

// systemd takes controllers and processes back from any cgroup that it has not delegated.
Status check_delegation(const std::string& cgroup, Findings& findings) {
  const auto unit = unit_around(cgroup);
  if (unit && trim(TRY(ask({"systemctl", "show", "--value", "-p", "Delegate", *unit}))) == "yes") {
    findings.ok(concat("systemd has delegated ", *unit));
  } else {
    findings.fail(concat("systemd has not delegated ", cgroup,
                         ", so 'systemctl daemon-reload' can take jobs' limits away"),
                  "run pinfold-setup-cgroups as root, and leave cgroup_root unset");
  }
  return {};
}

void check_rules_daemon(Findings& findings) {
  if (!running_since(cgroup::kRulesDaemon)) return;
  const Status exempted = access(cgroup::kRulesDaemonSocket, F_OK) == 0
                              ? cgroup::exempt_from_rules({getpid()})
                              : os_error("find", cgroup::kRulesDaemonSocket)
                                    .with_remedy("restart it while no job runs");
  if (exempted) {
    findings.warn(
        "cgrulesengd runs and leaves new jobs alone, but when it restarts, it moves the running "
        "jobs that its rules match out of their limits",
        "restart or reload it only while no job runs, or stop it on this host");
  } else {
    const Error& error = exempted.error();
    findings.fail("cgrulesengd can move jobs out of their limits: " + error.cause,
                  concat(error.remedy.empty() ? "restart it while no job runs" : error.remedy,
                         ", or stop it on this host"));
  }
}

// The file is there only while SELinux is on.
void check_selinux(Findings& findings) {
  const auto enforce = read_file("/sys/fs/selinux/enforce");
  if (!enforce) return;
  if (trim(*enforce) == "0") {
    findings.ok("SELinux is permissive");
  } else {
    findings.warn(
        "SELinux is enforcing, and Pinfold has no policy and was never tested under it",
        "submit a job to this host, then look for denials with 'ausearch -m avc -ts recent'");
  }
}

void name_jobs(const std::vector<JobId>& ids, std::string_view trouble, std::string remedy,
               Findings& findings) {
  if (ids.empty()) return;
  findings.warn(concat(counted(ids.size(), "job"), ' ', trouble, ": ", printable(join(ids, " "))),
                std::move(remedy));
}

}  // namespace

Status check_kernel(const Config& /*config*/, Findings& findings) {
  utsname system{};
  if (uname(&system) != 0) return os_error("ask for the kernel's release");
  const std::string name = concat("Linux ", printable(system.release));
  if (strverscmp(system.release, "4.18") >= 0) {
    findings.ok(name);
  } else {
    findings.fail(name + " is too old", "boot Linux 4.18 or later");
  }
  check_selinux(findings);
  return {};
}

Status check_cgroups(const Config& config, Findings& findings) {
  const cgroup::Root root =
      TRY(cgroup::locate_root(config.cgroup_root, cgroup::Delegation::forbidden));
  const std::string& path = root.hierarchies.front().cgroup;
  const std::string place =
      concat("jobs go in ", path, " on cgroup ", layout_of(root), ", ", origin_of(root));
  if (root.origin == cgroup::Root::Origin::caller) {
    findings.warn(place + ", and so within the limits of whoever starts them",
                  "run pinfold-setup-cgroups as root");
  } else {
    findings.ok(place);
  }
  check_rules_daemon(findings);
  return access("/run/systemd/system", F_OK) == 0 ? check_delegation(path, findings) : Status();
}

Status check_devices(const Config& config, Findings& findings) {
  for (const auto& [kind, paths] : config.devices.named) {
    for (const std::string& path : paths) {
      if (device::character_device(path)) continue;
      findings.warn(concat("the ", kind, ' ', path, " is not a character device"),
                    "load its driver, or take it out of [devices]");
    }
  }
  std::map<std::string, uint64_t> counts;
  for (const Device& found :
       TRY(device::inventory(config.devices, config.state_dir, device::Retry::yes))) {
    if (found.kind == device::kUnavailableKind) {
      findings.fail(concat("no job can have ", found.id, ": ", found.model),
                    "see the driver's log (dmesg) and nvml_library; give a card in MIG mode an "
                    "instance");
    } else {
      ++counts[found.model.empty() ? found.kind : concat(found.kind, " (", found.model, ')')];
    }
  }
  for (const auto& [kind, count] : counts) findings.ok(concat(count, " x ", kind));
  if (findings.all().empty()) findings.ok("none");
  return {};
}

Status check_jobs(const Config& config, Findings& findings) {
  const auto host = TRY(job::Host::open(config));
  const std::vector<JobId> ids = TRY(job::list_jobs(*host));
  std::vector<JobId> stuck;
  std::vector<JobId> unreported;
  std::vector<JobId> orphaned;
  std::vector<JobId> degraded;
  std::vector<JobId> moved;
  for (const JobId& id : ids) {
    const auto live = job::Job::open(*host, id);
    if (live.failed_as(ErrorKind::gone)) continue;
    if (!live) return live.error();
    const job::Listing listing = job::describe(*live);
    if (!live->progress().moved_out.empty()) moved.push_back(id);
    if (listing.state == "stuck") {
      stuck.push_back(id);
    } else if (live->progress().unbooked) {
      unreported.push_back(id);
    } else if (job::is_orphaned(*live)) {
      orphaned.push_back(id);
    } else if (listing.degraded) {
      degraded.push_back(id);
    }
  }
  name_jobs(stuck, "with processes that cannot be killed",
            "their reports name the file system or driver that they wait for; fix that, or reboot",
            findings);
  name_jobs(unreported, "whose report could not be stored",
            "make room in spool_dir, and run 'pinfold gc'", findings);
  name_jobs(orphaned, "whose owner is gone", "run 'pinfold gc', or let pinfold-agent run",
            findings);
  name_jobs(degraded, "that lost a CPU", "bring it back online", findings);
  if (!moved.empty()) {
    findings.fail(concat("other software has moved processes out of ", counted(moved.size(), "job"),
                         ": ", printable(join(moved, " "))),
                  "see where in /proc/PID/cgroup, and keep that software away from jobs; the usual "
                  "ones are cgrulesengd, pam_cgroup and pam_systemd");
  }
  if (findings.all().empty()) findings.ok(counted(ids.size(), "live job"));
  return {};
}

}  // namespace pinfold::doctor
