// pinfold-load-sensor: Grid Engine's load_sensor. execd keeps it running, and writes a line to it
// whenever it wants the values.
#include <glob.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/log.h"
#include "base/text.h"
#include "execd_plugin/gridengine/consumables.h"
#include "execd_plugin/gridengine/execd.h"
#include "execd_plugin/gridengine/spool.h"
#include "execd_plugin/gridengine/tools/load_values.h"
#include "hook/hook.h"
#include "job/lifecycle.h"
#include "log/syslog.h"
#include "proc/host.h"
#include "proc/oom_score.h"

namespace pinfold::gridengine {
namespace {

// The qmaster drops values for a host that it knows by another name.
std::string name_in_cluster() {
  const char* root = std::getenv("SGE_ROOT");
  std::string name;
  glob_t found{};
  if (root != nullptr) glob(concat(root, "/utilbin/*/gethostname").c_str(), 0, nullptr, &found);
  // One of the architectures is this host's.
  for (size_t i = 0; i < found.gl_pathc && name.empty(); ++i) {
    const hook::Call call{.command = {found.gl_pathv[i], "-aname"},
                          .environment = cell_variables()};
    name = trim(hook::output_of(call).value_or(""));
  }
  globfree(&found);
  if (!name.empty()) return name;
  log::warning("Grid Engine's gethostname gave no name, so the sensor uses the kernel's");
  return proc::host_name();
}

Result<Variables> measure() {
  const auto host = TRY(job::Host::open(TRY(load_execds_config())));
  // A job whose pinfold-shepherd was killed holds its grant, and may run, until someone does this.
  job::recover_and_log(*host);
  const placement::Zones zones = TRY(status::zones_of_host(host->config()));
  return load_values(zones, TRY(status::devices_of_jobs(*host)));
}

std::string load_report(const std::string& host) {
  Result<Variables> measured = measure();
  log::if_failed(measured, "cannot measure the load values");
  const std::string trouble =
      measured ? kNoLoadValue : printable(measured.error().text(), kLongestLoadValue);
  Variables values = std::move(measured).value_or({});
  values["pinfold_error"] = trouble;
  std::string text = "begin\n";
  for (const auto& [name, value] : values) text += concat(host, ':', name, ':', value, '\n');
  return text + "end\n";
}

}  // namespace
}  // namespace pinfold::gridengine

int main(int argc, char** argv) {
  using namespace pinfold;
  if (argc > 1) {
    return gridengine::introduce(
        argv[1], "pinfold-load-sensor", "load_sensor",
        "Tells Grid Engine what this host has free, and what its jobs use.");
  }
  log::to_syslog();
  // Without root, the first report says what it cannot read.
  log::if_failed(gridengine::regain_root(), "the sensor has no rights");
  proc::become_last_oom_victim();
  const std::string host = gridengine::name_in_cluster();
  for (char line[64]; std::fgets(line, sizeof line, stdin) != nullptr && trim(line) != "quit";) {
    if (!write_all(STDOUT_FILENO, gridengine::load_report(host), "execd")) return 1;
  }
  return 0;
}
