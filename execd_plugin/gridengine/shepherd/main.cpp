// pinfold-shepherd: Grid Engine's shepherd_cmd. execd starts it for each task, in the task's spool
// directory. It runs the real sge_shepherd inside the job's cgroup, stays outside itself, and at
// the end corrects the files from which execd reports to the qmaster.
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "execd_plugin/gridengine/execd.h"
#include "execd_plugin/gridengine/settings.h"
#include "execd_plugin/gridengine/shepherd/admission.h"
#include "execd_plugin/gridengine/shepherd/bypass.h"
#include "execd_plugin/gridengine/shepherd/hooks.h"
#include "execd_plugin/gridengine/shepherd/notice.h"
#include "log/syslog.h"
#include "proc/oom_score.h"
#include "report/footer.h"
#include "report/summary.h"
#include "report/verdict.h"
#include "shepherd/supervise.h"

namespace pinfold::gridengine {
namespace {

// What happened at the job's memory limit; empty if nothing did.
std::string overrun_of(const Usage& usage, const Grant& grant, const Requested& requested) {
  if (usage.limit_exceeded != true || !grant.memory) return "";
  // Only the limits that the job had: a new h_vmem could make it fail in another way.
  std::vector<std::string> names;
  for (const MemoryOption& option : requested.memory_options) names.push_back(option.name);
  return concat("the kernel killed ", counted(usage.oom_kills.value_or(1), "process", "processes"),
                " at the job's memory limit of ", *grant.memory, "; ask for more",
                names.empty() ? "" : " with -l ", join(names, " and "));
}

// The qmaster deletes a whole job for one task that fails, so a task that comes while its job is
// suspended waits.
Result<shepherd::Outcome> run_once_resumed(job::Run& run, const shepherd::Task& task,
                                           const shepherd::Signals& signals) {
  sigset_t execds_kill;
  sigemptyset(&execds_kill);
  sigaddset(&execds_kill, SIGTSTP);
  constexpr timespec kLookEvery{.tv_nsec = 500'000'000};
  while (true) {
    auto outcome = shepherd::run_task(run, task, signals);
    if (!outcome.failed_as(ErrorKind::suspended)) return outcome;
    if (sigtimedwait(&execds_kill, nullptr, &kLookEvery) > 0) return outcome;
  }
}

// One task, from its admission to the last word to execd.
class Supervision {
 public:
  Supervision(const Config& config, const Spool& spool, const TaskSpec& spec,
              const proc::Account& user, Admission admission)
      : settings_(settings_of(config)),
        spool_(spool),
        spec_(spec),
        user_(user),
        admission_(std::move(admission)),
        accountant_(admission_.run, spool, spec),
        hooks_(admission_.run, config, spool, spec, accountant_) {}

  Result<FailCode> supervise(const std::string& bin_dir, const shepherd::Signals& signals) {
    job::Run& run = admission_.run;
    if (const Status prepared = hooks_.prepare(admission_.cpus); !prepared) {
      if (spec_.is_master()) run.abandon();
      return prepared.error();
    }
    const shepherd::Task task{.command = {bin_dir + "/sge_shepherd", "-bg"},
                              .cpus = admission_.cpus,
                              .effective_ids = spool_.admin(),
                              .shown_command = spec_.config["script_file"],
                              .hooks = &hooks_};
    const auto outcome = spec_.is_master() ? shepherd::lead_job(run, task, signals)
                                           : run_once_resumed(run, task, signals);
    if (outcome && !outcome->exec_failure) return account(*outcome);
    const Error& error = outcome ? *outcome->exec_failure : outcome.error();
    const bool is_full = error.code == ENOMEM && run.grant().memory;
    return is_full ? error.with_remedy("ask for more memory").with_kind(ErrorKind::over_limit)
                   : error;
  }

 private:
  FailCode account(const shepherd::Outcome& outcome) {
    const job::Run& run = admission_.run;
    const auto& report = outcome.ending.report;
    const Usage usage = report ? report->usage : run.report_so_far().usage;
    const std::string overrun = overrun_of(usage, run.grant(), run.description().requested);
    const report::Reason reason = run.reason_for(outcome.exit, usage);
    const ShepherdFiles files = spool_.shepherd_files(hooks_.own_exit());
    FailCode code = fail_code_of(spec_.config, files, reason == report::Reason::oom, overrun);

    const auto text = usage_file(spec_.config, files, started_, std::chrono::system_clock::now());
    Variables changes;
    // A job that someone else has finished has no counters left.
    if (text && (report || !spec_.is_master())) {
      changes = accountant_.settle(values_of(*text), outcome.counters, report, settings_);
    }
    tell_of_end(overrun, report);
    if (!text) return code;
    // execd lets a signal overrule any code.
    if (code.failed == Failed::limit) changes["signal"] = "0";
    // On a full disk sge_shepherd's own figures stand.
    log::if_failed(spool_.write_at_end("usage", with_values(*text, changes)),
                   concat("job ", run.id(), ": its figures do not reach qacct"));
    return code;
  }

  // The master task speaks for all the tasks of its host. Only it has the report.
  void tell_of_end(const std::string& overrun, const std::optional<report::Report>& report) const {
    const job::Run& run = admission_.run;
    std::vector<std::string> lines;
    if (!overrun.empty() && spec_.is_master()) {
      lines.push_back(overrun);
    } else if (!overrun.empty() && !run.owner().process && accountant_.found_new_oom_kills()) {
      lines.push_back(concat("on ", printable(spec_.config["host"]), ", ", overrun));
    }
    if (report && report->idle_gpus && run.was_ended_for_idle_gpus()) {
      lines.push_back(report::idle_gpus_line(*report->idle_gpus));
    }
    if (report && run.wants_footer()) {
      std::ranges::move(report::footer(*report), std::back_inserter(lines));
    }
    if (!lines.empty()) tell_user(spec_.config, user_, join(lines, "\npinfold: "));
  }

  Settings settings_;
  const Spool& spool_;
  const TaskSpec& spec_;
  const proc::Account& user_;
  Admission admission_;
  Accountant accountant_;
  Hooks hooks_;
  Timestamp started_ = std::chrono::system_clock::now();
};

Result<FailCode> run(const Spool& spool, const TaskName& name, const shepherd::Signals& signals) {
  const auto host = TRY(job::Host::open(TRY(load_execds_config())));
  // Before anything that takes time, since a restart of execd's service would signal us and our
  // helpers. Where it may not move, it serves from where it is.
  log::if_failed(host->move_to_supervisors(), "this process stays in execd's cgroup");
  const std::string bin_dir = TRY(find_bin_dir(settings_of(host->config())));
  const auto environment = spool.read("environment");
  const auto config = environment ? spool.read("config") : environment;
  if (!config) {
    const Error& error = config.error();
    return error.code == EFBIG ? error.with_kind(ErrorKind::bad_request) : error;
  }
  const TaskSpec spec = TRY(TaskSpec::read(name, *config, *environment));
  // sge_shepherd looks up the groups itself.
  const auto user = proc::find_user(spec.config["job_owner"]);
  // Other users' jobs may well run here.
  if (!user) return user.error().with_kind(ErrorKind::bad_request);

  Admission admission = TRY(admit(*host, spool, spec, *user, bin_dir));
  return Supervision(host->config(), spool, spec, *user, std::move(admission))
      .supervise(bin_dir, signals);
}

Result<Failed> serve(AdminIds admin, const shepherd::Signals& signals) {
  char directory[PATH_MAX];
  if (getcwd(directory, sizeof directory) == nullptr) return os_error("find the job's directory");
  const TaskName name = TRY(name_task(directory));
  // A restarted execd looks for its shepherds by this name.
  prctl(PR_SET_NAME, "sge_shepherd");
  setsid();
  const Spool spool = TRY(Spool::open(directory, TRY(regain_root())));
  proc::become_last_oom_victim();
  const Result<FailCode> result = run(spool, name, signals);
  if (!result) {
    bypass_if_watched(result.error().during(concat("job ", name.id)), admin,
                      signals.original_mask());
  }
  log::if_failed(result, concat("job ", name.id, " does not start"));
  const FailCode code =
      result ? *result : FailCode{failed_by(result.error()), "pinfold: " + result.error().text()};
  // If that file stays empty, execd goes by our exit status.
  log::if_failed(spool.write_fail_code(code), concat("job ", name.id, ": cannot tell execd"));
  return code.failed;
}

}  // namespace
}  // namespace pinfold::gridengine

int main(int argc, char** argv) {
  using namespace pinfold;
  // Open Cluster Scheduler's execd passes -bg, as it does to sge_shepherd.
  if (argc > 2 || (argc == 2 && std::string_view(argv[1]) != "-bg")) {
    return gridengine::introduce(argv[1], "pinfold-shepherd", "shepherd_cmd",
                                 "Runs each Grid Engine job under Pinfold.");
  }
  log::to_syslog();
  const gridengine::AdminIds admin{geteuid(), getegid()};
  const shepherd::Signals signals;
  const Result<gridengine::Failed> failed = gridengine::serve(admin, signals);
  if (failed) return static_cast<int>(*failed);
  gridengine::bypass_if_watched(failed.error(), admin, signals.original_mask());
  log::error(failed.error().text());
  write_all(STDERR_FILENO, concat("pinfold: ", failed.error().text(), '\n'), "").ignore();
  return static_cast<int>(gridengine::Failed::host);
}
