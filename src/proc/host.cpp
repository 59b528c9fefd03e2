#include "proc/host.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cctype>

#include "base/fd.h"
#include "base/text.h"

namespace pinfold::proc {

Result<std::string> boot_id() {
  const std::string text = TRY(read_file("/proc/sys/kernel/random/boot_id"));
  return std::string(trim(text));
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return printable(names.nodename);
}

std::string_view short_name(std::string_view host) {
  return host.substr(0, host.find('.'));
}

bool is_same_host(std::string_view one, std::string_view other) {
  return std::ranges::equal(
      short_name(one), short_name(other),
      [](unsigned char a, unsigned char b) { return tolower(a) == tolower(b); });
}

Result<CpuSet> online_cpus() {
  return CpuSet::parse(TRY(read_file("/sys/devices/system/cpu/online")));
}

}  // namespace pinfold::proc
