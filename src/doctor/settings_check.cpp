// The job settings and rules, and what they need of this host.
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "doctor/checks.h"

namespace pinfold::doctor {
namespace {

// A mount that is made later reaches a job's mount namespace only beneath a shared mount.
void check_automounts(Findings& findings) {
  const std::string mounts = read_file("/proc/self/mountinfo").value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    const std::string_view start = line.substr(0, line.find(" - autofs "));
    if (start == line || start.find(" shared:") != std::string_view::npos) continue;
    findings.fail(concat("jobs with a private /tmp or /dev/shm cannot use the automounts in ",
                         printable(words(start).at(4))),
                  "run 'mount --make-rshared /' at boot, as systemd does");
  }
}

void check_private_tmp(const Config& config, Findings& findings) {
  struct statfs system {};
  if (statfs(config.private_tmp_dir.c_str(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC) {
    findings.warn(
        config.private_tmp_dir + " is on NFS, where a dead server holds up each job's end",
        "set private_tmp_dir to a local directory");
  }
  if (config.state_dir.starts_with("/tmp/")) {
    findings.warn("a private /tmp hides state_dir, and so each job's pid map, from the job",
                  "keep state_dir out of /tmp");
  }
}

}  // namespace

Status check_settings(const Config& config, Findings& findings) {
  const config::Rules& rules = config.rules;
  const std::string count =
      rules.list.empty() ? "" : ", with " + counted(rules.list.size(), "rule");
  if (rules.only_mode() == Mode::enforce) {
    findings.ok("limits are enforced" + count);
  } else {
    findings.warn(concat(rules.only_mode() ? "all" : "some",
                         " jobs run in watch mode, without limits from Pinfold", count),
                  "see 'pinfold report --watched', and then set mode = \"enforce\"");
  }
  const PrivateAreas areas = rules.private_areas();
  if (areas.tmp) check_private_tmp(config, findings);
  if (areas.tmp || areas.shm) check_automounts(findings);
  return {};
}

}  // namespace pinfold::doctor
