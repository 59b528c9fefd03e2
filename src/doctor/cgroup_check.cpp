// The cgroup root, and other software that may take jobs out of it.
#include <unistd.h>

#include "base/text.h"
#include "cgroup/root.h"
#include "cgroup/rules_daemon.h"
#include "doctor/checks.h"
#include "doctor/programs.h"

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

}  // namespace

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

}  // namespace pinfold::doctor
