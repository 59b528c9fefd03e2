// pinfold-load-sensor: Grid Engine's load_sensor. execd keeps it running, and writes a line to it
// whenever it wants the values.
#include <glob.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/text.h"
#include "execd_plugin/gridengine/consumables.h"
#include "execd_plugin/gridengine/execd.h"
#include "execd_plugin/gridengine/spool.h"
#include "execd_plugin/gridengine/tools/load_values.h"
#include "hook/hook.h"
#include "job/host_resources.h"
#include "job/recover.h"
#include "proc/host.h"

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
  return name.empty() ? proc::host_name() : name;
}

// A job's figures are for its whole life, and list the processes that have ended too.
void keep_running_processes(job::Listing& job) {
  const auto has_left = [&job](const device::ProcessUsage& process) {
    return cgroup::holder_of(job.record.root, process.pid) != to_string(job.record.id);
  };
  for (device::Usage& gpu : job.devices) std::erase_if(gpu.processes, has_left);
}

Result<Variables> measure() {
  const auto host = TRY(job::Host::open(TRY(load_execds_config())));
  // A job whose pinfold-shepherd was killed holds its grant, and may run, until someone does this.
  static_cast<void>(job::recover(*host));
  const job::HostResources resources = TRY(job::host_resources(host->config()));
  std::vector<job::Listing> jobs = TRY(job::describe_all(*host));
  for (job::Listing& job : jobs) keep_running_processes(job);
  return load_values(placement::zones_of(resources.topology, resources.site, resources.bookings),
                     jobs);
}

std::string load_report(const std::string& host) {
  Result<Variables> measured = measure();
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
  // Without root, the first report says what it cannot read.
  static_cast<void>(gridengine::regain_root());
  const std::string host = gridengine::name_in_cluster();
  for (char line[64]; std::fgets(line, sizeof line, stdin) != nullptr && trim(line) != "quit";) {
    if (!write_all(STDOUT_FILENO, gridengine::load_report(host), "execd")) return 1;
  }
  return 0;
}
