#include "execd_plugin/gridengine/shepherd/hooks.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"

namespace pinfold::gridengine {
namespace {

using namespace std::chrono_literals;

// For sge_shepherd to stop the job in its own way before it is frozen with it.
constexpr Duration kHeadStart = 1s;
constexpr Duration kLongestPause = 500ms;
constexpr Duration kLookAtTasksEvery = 50ms;
// sge_shepherd puts off by 10 s a signal that came before the job began.
constexpr Duration kLongestKill = 20s;

Duration seconds_in(const JobConfig& config, std::string_view key) {
  return std::chrono::seconds(parse_integer<uint32_t>(config[key]).value_or(0));
}

// How long a working sge_shepherd can take from a kill to its own end.
Duration time_to_kill(const JobConfig& config) {
  Duration time = kLongestKill + seconds_in(config, "notify");
  for (const char* procedure : {"prolog", "pe_start", "pe_stop", "epilog"}) {
    if (config.names_program(procedure)) time += seconds_in(config, "script_timeout");
  }
  return time;
}

// The line of `config` that keeps sge_shepherd from binding the job.
std::pair<std::string, std::string> no_binding(const JobConfig& config) {
  if (config.binds_by_bitmap()) return {"binding_to_use", "NONE"};
  return {"binding", config.is_ocs() ? "nullptr" : "NULL"};
}

// execd asks for a kill with SIGTSTP. With SIGTTIN it asks for the signal in the file `signal`.
int meaning_of(int signal, const Spool& spool) {
  if (signal == SIGTSTP) return SIGKILL;
  if (signal != SIGTTIN) return signal;
  return parse_integer<int>(trim(spool.read("signal").value_or(""))).value_or(0);
}

}  // namespace

Status Hooks::prepare(const std::optional<CpuSet>& cpus) {
  const auto ours = run_.task_environment();
  Variables variables(ours.begin(), ours.end());
  const Grant& grant = run_.grant();
  const JobConfig& config = spec_.config;
  if (!grant.floats && !grant.is_watched())
    variables["SGE_BINDING"] = join(cpus.value_or(grant.cpus).ids(), " ");
  TRY(spool_.write("environment", with_values(TRY(spool_.read("environment")), variables)));

  // sge_shepherd would count the cores within the cpuset, and bind the job to the wrong ones. That
  // of 9.1 would overrule cores_from_slots. execd needs the line back, to know which cores are in
  // use.
  const auto [key, none] = no_binding(config);
  binding_hidden_ = !grant.is_watched() && config.has(key) && config[key] != none;
  if (!binding_hidden_) return {};
  return spool_.write("config", with_values(config.text(), {{key, none}}));
}

void Hooks::restore_config() {
  if (!binding_hidden_) return;
  const Status restored = spool_.write("config", spec_.config.text());
  run_.log_failure(restored, "cannot give execd its binding back");
  binding_hidden_ = !restored;
}

Duration Hooks::poll(pid_t task) {
  return std::min({take_over_pid_file(), freeze_when_due(task), kill_when_due(task)});
}

// A restarted execd waits for the process that this file names. sge_shepherd writes it once, when
// it has read `config`.
Duration Hooks::take_over_pid_file() {
  if (has_pid_file_) return Duration::max();
  if (spool_.has("pid")) {
    restore_config();
    const Status written = spool_.write("pid", concat(getpid(), '\n'));
    run_.log_failure(written, "a restarted execd would lose it");
    has_pid_file_ = static_cast<bool>(written);
  }
  pause_ = std::min(pause_ * 2, kLongestPause);
  return uptime() + pause_;
}

// sge_shepherd stops only the job's process group, which any process can leave.
Duration Hooks::freeze_when_due(pid_t task) {
  if (!freeze_at_ || uptime() < *freeze_at_) return freeze_at_.value_or(Duration::max());
  // Frozen in the middle of one signal, it could miss the next. It may be waiting for a file.
  const auto status = proc::status(task);
  if (status && (status->state == 'R' || status->state == 'D')) {
    return uptime() + kLongestPause;
  }
  freeze_at_.reset();
  run_.log_failure(run_.suspend(), "cannot freeze it");
  return Duration::max();
}

// sge_shepherd waits on files and pipes that the job can hold up for ever. Its end is the task's.
Duration Hooks::kill_when_due(pid_t task) {
  if (!kill_at_ || uptime() < *kill_at_) return kill_at_.value_or(Duration::max());
  kill(task, SIGKILL);
  return Duration::max();
}

void Hooks::note_for_report(int meaning) {
  if (meaning == SIGKILL) run_.log_failure(run_.note_kill(), "cannot note that it is deleted");
  if (meaning == SIGSTOP || meaning == SIGCONT) {
    run_.log_failure(run_.note_suspension(meaning == SIGSTOP),
                     "cannot note whether it is suspended");
  }
  // SIGUSR1 comes at the soft time limit, and SIGTTOU asks for a move to another host.
  if (meaning != SIGKILL && meaning != SIGUSR1 && meaning != SIGTTOU) return;
  std::optional<Outcome> cause = log_.limit_reached_by(spec_.name.id);
  // Beside the master task, execd also kills a task whose `qrsh` has gone.
  const bool speaks_for_host = spec_.is_master() || !run_.owner().process;
  if (!cause && meaning != SIGUSR1 && speaks_for_host && !is_winding_down())
    cause = Outcome::cancelled;
  if (cause) run_.log_failure(run_.note_cause(*cause), "cannot note why it is ending");
}

void Hooks::on_signal(int signal) {
  const int meaning = meaning_of(signal, spool_);
  const JobConfig& config = spec_.config;
  if (run_.grant().is_watched()) return note_for_report(meaning);
  // A site that has its own way to end or suspend a job does not want ours.
  if (meaning == SIGKILL && !kill_at_ && !config.names_program("terminate_method")) {
    kill_at_ = uptime() + time_to_kill(config);
  }
  if (meaning == SIGSTOP) suspended_ = !config.names_program("suspend_method");
  if (meaning == SIGCONT || meaning == SIGKILL || meaning == SIGTTOU) suspended_ = false;
  if (run_.is_suspended()) run_.log_failure(run_.resume(), "cannot thaw it");
  note_for_report(meaning);

  freeze_at_.reset();
  // With `qsub -notify`, the job is first warned, and stopped so much later.
  if (suspended_) freeze_at_ = uptime() + seconds_in(config, "notify") + kHeadStart;
}

// `qrsh -inherit` returns before its task's sge_shepherd has ended, which is no rogue.
void Hooks::await_other_tasks() {
  const Duration deadline = uptime() + term_grace_;
  while (run_.tasks().running > 1 && uptime() < deadline) {
    static_cast<void>(await(-1, 0, uptime() + kLookAtTasksEvery));
  }
}

Exit Hooks::conclude(const Exit& own) {
  own_exit_ = own;
  // Finish may take a while, and a restarted execd must not give up on the job meanwhile.
  take_over_pid_file();
  if (spec_.is_master()) await_other_tasks();
  accountant_.take_turn();
  const ShepherdFiles files = spool_.shepherd_files(own);
  if (files.usage || spool_.has("config")) return files.job_exit();
  // execd removes the files of a run that the qmaster has taken away, without waiting for it. It
  // sends no signal to a task of `qrsh -inherit`, which sge_shepherd kills once `qrsh` has gone.
  if (!spec_.is_master()) run_.log_failure(run_.note_kill(), "cannot note that it was taken away");
  return run_.was_killed() ? Exit{.signal = SIGKILL} : files.job_exit();
}

}  // namespace pinfold::gridengine
