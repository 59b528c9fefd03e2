// The kernel's release, and SELinux.
#include <sys/utsname.h>

#include <cstring>

#include "base/fd.h"
#include "base/text.h"
#include "doctor/checks.h"

namespace pinfold::doctor {
namespace {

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

}  // namespace pinfold::doctor
