// The way on from the spool: the target, the reports that wait for it, and the deliverer.
#include <unistd.h>

#include "base/text.h"
#include "cgroup/waiting.h"
#include "delivery/deliverer.h"
#include "doctor/checks.h"
#include "doctor/programs.h"
#include "helper/disk_check.h"
#include "helper/programs.h"
#include "proc/daemon.h"

namespace pinfold::doctor {
namespace {

void check_target(const Config& config, Findings& findings) {
  const delivery::Settings& settings = config.delivery;
  if (!settings.hook.empty()) {
    const std::string& hook = settings.hook.front();
    if (check_program(hook, "install it, or fix hook in [delivery]", findings)) {
      findings.ok("reports go to the hook " + hook);
    }
  } else if (const Status answers =
                 delivery::check_directory_answers(config, helper::Access::write);
             !answers) {
    findings.warn(answers.error().cause + ", so reports wait on this host", answers.error().remedy);
  } else if (eaccess((settings.directory + "/.").c_str(), W_OK) != 0) {
    findings.fail(os_error("write", settings.directory).cause,
                  "mount its file system, make it, and let this user write it");
  } else if (check_guarded(settings.directory, findings)) {
    findings.ok("reports go to " + settings.directory);
  }
}

// Its lock does not tell its pid, but its command line has the spool.
std::optional<pid_t> find_deliverer(const Config& config) {
  const std::string words = concat("--spool-dir", '\0', config.spool_dir, '\0');
  for (const pid_t pid : proc::all_pids()) {
    const auto seen = proc::status(pid);
    // Any user can give a process that name, and make the reader of its command line wait.
    if (!seen || seen->name != helper::kToolsProgram) continue;
    if (seen->uid != 0 && seen->uid != geteuid()) continue;
    if (read_file(concat("/proc/", pid, "/cmdline")).value_or("").ends_with(words)) return pid;
  }
  return std::nullopt;
}

void check_deliverer(const Config& config, const delivery::Outbox& outbox,
                     const std::string& waiting, Findings& findings) {
  const std::optional<pid_t> pid = find_deliverer(config);
  const auto state = [&] { return pid ? proc::status(*pid).value_or({}).state : '?'; };
  // Any flush puts it in state D for a moment.
  const auto moves = [&, before = outbox.waiting.oldest()] {
    return state() != 'D' || outbox.waiting.oldest() != before;
  };
  const std::string subject = concat(waiting, ", and the deliverer (pid ", pid.value_or(0), ") ");
  if (pid && is_stopped(*pid)) {
    findings.warn(subject + "is stopped", concat("run 'kill -CONT ", pid.value_or(0), '\''));
  } else if (!cgroup::back_off_until(moves, uptime() + config.disk_timeout)) {
    findings.warn(subject + "hangs in the kernel",
                  "thaw or repair the file system of the delivery directory or of spool_dir");
  } else {
    findings.ok(waiting);
  }
}

}  // namespace

Status check_delivery(const Config& config, Findings& findings) {
  const bool has_target = config.delivery.has_target();
  if (has_target) {
    check_target(config, findings);
  } else {
    findings.ok("none is set, so reports stay in the spool");
  }
  TRY(helper::check_answers("spool_dir", config.spool_dir, helper::Access::read,
                            config.disk_timeout));
  const delivery::Backlog backlog = TRY(delivery::count_backlog(config.spool_dir));
  const auto trouble = delivery::last_trouble(config.spool_dir);
  const std::string waiting = counted(backlog.waiting, "report waits", "reports wait");
  if (backlog.waiting > 0 && !has_target) {
    findings.warn(waiting + " for a target", "set [delivery] again, and run 'pinfold deliver'");
  } else if (backlog.waiting > 0 && trouble) {
    findings.fail(concat(waiting, "; the last attempt failed at ", *trouble),
                  "fix that, and run 'pinfold deliver' or wait for the next attempt");
  } else if (backlog.waiting > 0) {
    const auto outbox = delivery::Outbox::open_existing(config.spool_dir);
    if (outbox && has_deliverer(*outbox)) {
      check_deliverer(config, *outbox, waiting, findings);
    } else {
      findings.warn(waiting + ", and no deliverer runs",
                    "run 'pinfold deliver', or let pinfold-agent run");
    }
  }
  if (backlog.refused > 0) {
    findings.warn(counted(backlog.refused, "report was refused", "reports were refused"),
                  "run 'pinfold deliver' to see why");
  }
  return {};
}

}  // namespace pinfold::doctor
