// A small job that leaves a process behind. What its cgroups turn out to have is what any job gets.
#include <unistd.h>

#include "base/text.h"
#include "cgroup/counters.h"
#include "cgroup/freezer.h"
#include "cgroup/kill.h"
#include "cgroup/limits.h"
#include "doctor/checks.h"
#include "job/finish.h"
#include "shepherd/supervise.h"

namespace pinfold::doctor {
namespace {

struct Controller {
  const char* name;
  Level without;
  const char* loss;
};
constexpr Controller kControllers[] = {
    {"cpuset", Level::failure, "a job that asks for cores is refused"},
    {"memory", Level::failure, "a job with a memory limit is refused"},
    {"pids", Level::warning, "a job with --pids is refused"},
    {"cpu", Level::warning, "a job of the reclaimed class is refused"},
};

void look_at_controllers(const job::Job& probe, Findings& findings) {
  std::vector<std::string_view> present;
  for (const auto& [name, without, loss] : kControllers) {
    if (probe.tree.with(name) != nullptr) {
      present.emplace_back(name);
      continue;
    }
    std::string message = concat("there is no ", name, " controller, so ", loss);
    std::string remedy = cgroup::remedy_for_missing(probe.tree, name);
    if (without == Level::failure) {
      findings.fail(std::move(message), std::move(remedy));
    } else {
      findings.warn(std::move(message), std::move(remedy));
    }
  }
  if (cgroup::freezer_of(probe.tree) != nullptr) {
    present.emplace_back("freezer");
  } else {
    findings.warn("there is no freezer, so jobs cannot be suspended",
                  "on cgroup v1 run pinfold-setup-cgroups as root; on v2 boot Linux 5.2 or later");
  }
  if (!present.empty()) findings.ok("controllers: " + join(present, ", "));

  for (const std::string& limit : probe.progress().unenforced) {
    if (limit == "swap") {
      findings.warn("jobs can swap without limit", "boot with swapaccount=1");
    } else if (limit == "devices") {
      findings.fail("jobs cannot be fenced from devices",
                    "run as root, with the devices controller on v1 or CONFIG_CGROUP_BPF on v2");
    }
  }
}

Status run_and_kill(job::Run& run, Findings& findings) {
  const job::Job& probe = run.internals();
  const shepherd::Task task{{"/bin/sh", "-c", "/bin/sleep 60 <&- >&- 2>&- &"}};
  const shepherd::Outcome outcome = TRY(shepherd::run_task(run, task));
  if (outcome.exec_failure) return *outcome.exec_failure;
  if (outcome.ending.trouble) return *outcome.ending.trouble;
  if (!outcome.exit.succeeded()) {
    return Error{concat("the probe job ended with status ", outcome.exit_status()),
                 "see the kernel's log (dmesg)"};
  }
  const auto [found, stuck] = TRY(cgroup::kill_all(probe.tree, probe.host->config().kill_timeout));
  if (found.count == 0 || stuck.count > 0) {
    return Error{concat("the process that the probe job left behind ",
                        found.count == 0 ? "was not in its cgroup" : "could not be killed"),
                 "stop any daemon that moves processes between cgroups, such as cgrulesengd"};
  }
  if (!cgroup::read_counters(probe.tree).user_time) {
    findings.warn("the CPU time of what a job leaves behind is not counted",
                  "run pinfold-setup-cgroups as root, which mounts the cpuacct controller");
  }
  return {};
}

}  // namespace

Status check_probe(const Config& config, Findings& findings) {
  const auto host = TRY(job::Host::open(config));
  // A shared job takes no core from anyone, and decided memory is not refused on a full host.
  job::Launch launch{
      .id = {static_cast<uint64_t>(getpid()), 0},
      .request = {.memory = mib(32), .memory_is_decided = true, .pids = 8, .best_effort = true},
      .owner = {TRY(proc::identify(getpid()))}};
  // It shows what enforcing would meet, also on a host that only watches.
  launch.settings.mode = Mode::enforce;
  if (geteuid() == 0) launch.settings.private_areas = config.rules.private_areas();
  auto probe = job::Run::start(*host, launch);
  if (!probe) return probe.error().during("the probe job did not start");

  look_at_controllers(probe->internals(), findings);
  const Status ran = run_and_kill(*probe, findings);
  if (!ran) static_cast<void>(cgroup::kill_all(probe->internals().tree, config.kill_timeout));
  // It is nobody's work, so the site's accounts get no report of it.
  const Status removed = job::abandon(probe->internals());
  TRY(ran);
  TRY(removed);
  findings.ok("a job ran, and the process that it left behind was found and killed");
  return {};
}

}  // namespace pinfold::doctor
